package packages

import (
	"context"
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"path/filepath"
	"strings"
)

// apk has one file of lines such as "P:name". Under a package stand its folders, and under each of those its files.
func apk(_ context.Context, s *search) (claims []claim) {
	lines := s.lines("/lib/apk/db/installed")
	if len(lines) == 0 {
		lines = s.lines("/usr/lib/apk/db/installed")
	}
	var name, flags, folder string
	wanted := false
	for _, line := range lines {
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "P":
			name, flags, folder, wanted = value, "", "", false
		case "f":
			flags = value
		case "F":
			folder, wanted = value, false
		case "R":
			var path string
			path, wanted = s.match(filepath.Join("/", folder, value))
			if wanted {
				claims = append(claims, claim{File: File{Manager: APK, Package: name, Path: path}, mayChange: below(folder, "etc")})
			}
		case "Z":
			if wanted {
				last := &claims[len(claims)-1]
				last.hash, last.sum = apkChecksum(value, flags)
			}
		}
	}
	return claims
}

// apkChecksum decodes Q1 or Q2 and base64. With the flag S, what looks like SHA-1 is the start of a SHA-256.
func apkChecksum(text, flags string) (crypto.Hash, string) {
	sum, err := base64.StdEncoding.DecodeString(text[min(2, len(text)):])
	switch {
	case err != nil || len(sum) < crypto.SHA1.Size():
		return 0, ""
	case strings.HasPrefix(text, "Q2"), strings.HasPrefix(text, "Q1") && strings.Contains(flags, "S"):
		return crypto.SHA256, hex.EncodeToString(sum)
	case strings.HasPrefix(text, "Q1"):
		return crypto.SHA1, hex.EncodeToString(sum)
	}
	return 0, ""
}
