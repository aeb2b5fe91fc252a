package packages

import (
	"crypto"
	_ "crypto/md5" // the managers' checksums
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// claim is what one package says of one wanted path. Its File lacks the State and the Size.
type claim struct {
	File
	// sum is the checksum or its start, in hexadecimal, or "".
	sum  string
	hash crypto.Hash
	// mayChange is for a file that can differ on a healthy machine, and mayLack for one that can be absent.
	mayChange, mayLack bool
	// sumMayChange is for one that can differ, but not in size.
	sumMayChange bool
}

// verify holds a file against each package that lists it. Any one of them may have written it last.
func verify(root host.Root, claims []claim) File {
	bestFirst := []State{Intact, Unverified, Altered, Missing}
	files := make([]File, len(claims))
	for i, c := range claims {
		files[i] = c.File
		files[i].State, files[i].Size = c.compare(root)
	}
	return slices.MinFunc(files, func(a, b File) int {
		return slices.Index(bestFirst, a.State) - slices.Index(bestFirst, b.State)
	})
}

func (c claim) compare(root host.Root) (state State, size int64) {
	// What lies in these is state, which programs rewrite and people clear out.
	transient := c.Manager != Conda && below(c.Path, "/var", "/run", "/tmp", "/dev", "/sys")
	file, err := root.Open(c.Path)
	if errors.Is(err, fs.ErrNotExist) && !c.mayLack && !transient {
		return Missing, 0
	}
	if err != nil {
		return Unverified, 0
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Unverified, 0
	}
	size = info.Size()

	differs := Altered
	if c.mayChange || transient {
		differs = Unverified
	}
	if c.Expected != 0 && size != c.Expected {
		return differs, size
	}
	if c.sum == "" || !c.hash.Available() {
		return Unverified, size
	}
	digest := c.hash.New()
	if _, err := io.Copy(digest, file); err != nil {
		return Unverified, size
	}
	switch {
	case strings.HasPrefix(hex.EncodeToString(digest.Sum(nil)), c.sum):
		return Intact, size
	case c.sumMayChange:
		return Unverified, size
	}
	return differs, size
}
