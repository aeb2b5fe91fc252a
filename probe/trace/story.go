package trace

import (
	"cmp"
	"encoding/binary"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// subject mirrors struct subject in shim/shim.h.
type subject struct {
	Platform, Device                         [256]byte
	Type, Searches, Contexts, Launches, Used uint32

	Question [40]struct {
		What, Order uint32
		Status      cl.Status
		Size        uint32
		Answer      [48]byte
	}
}

// readSubjects reads those that follow a state in its file.
func readSubjects(path string, s *state) (subjects []subject) {
	file, err := open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(int64(binary.Size(s)), io.SeekStart) // or else the reads fail
	for range s.Subjects {
		var next subject
		if binary.Read(file, binary.NativeEndian, &next) != nil {
			break
		}
		subjects = append(subjects, next)
	}
	return subjects
}

func (s *subject) questions() (asked []facts.Question) {
	for _, q := range s.Question {
		property, known := cl.PropertyOf(q.What)
		if q.Order == 0 || (!known && q.Status == 0) { // such as the handle of a device's platform
			continue
		}
		question := facts.Question{Property: property.Name, Status: q.Status, Order: int(q.Order)}
		if q.Status == 0 {
			question.Answer = property.Excerpt(q.Answer[:min(int(q.Size), len(q.Answer))], int(q.Size))
		}
		asked = append(asked, question)
	}
	slices.SortFunc(asked, func(a, b facts.Question) int { return cmp.Compare(a.Order, b.Order) })
	return asked
}

// addTo adds the subject to what other processes did with it. The questions are the last one's.
func (s *subject) addTo(story *facts.Story) {
	platform, name := strings.TrimSpace(text(s.Platform[:])), strings.TrimSpace(text(s.Device[:]))
	asked := s.questions()
	if s.Type == 0 {
		met := entry(&story.Platforms, func(p facts.MetPlatform) bool { return p.Name == platform })
		met.Name, met.Searched = platform, met.Searched || s.Searches > 0
		if asked != nil {
			met.Asked = asked
		}
		return
	}
	met := entry(&story.Devices, func(d facts.MetDevice) bool { return d.Platform == platform && d.Name == name })
	met.Platform, met.Name, met.Type = platform, name, cl.TypeOf(s.Type)
	met.Opened = met.Opened || s.Contexts > 0
	met.Launches += int(s.Launches)
	met.Count = max(met.Count, int(s.Used))
	switch {
	case met.Launches > 0:
		met.Asked = nil
	case asked != nil:
		met.Asked = asked
	}
}

// entry is the element of a list that matches, or else a new one.
func entry[T any](list *[]T, matches func(T) bool) *T {
	i := slices.IndexFunc(*list, matches)
	if i < 0 {
		i, *list = len(*list), append(*list, *new(T))
	}
	return &(*list)[i]
}

// inOrder sorts processes' files by when each turned to OpenCL.
func inOrder(paths []string) []string {
	began := func(path string) uint64 {
		stem, _, _ := strings.Cut(filepath.Base(path), ".")
		_, digits, _ := strings.Cut(stem, "-")
		time, _ := strconv.ParseUint(digits, 10, 64)
		return time
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Compare(began(a), began(b)) })
	return paths
}

func collectStory(r *facts.Run, rec record) {
	story := &facts.Story{}
	var sought uint32
	for _, file := range inOrder(rec.files(".notes")) {
		notes := readFields(file)
		story.UnseenFunctions = append(story.UnseenFunctions, notes["unseen_function"]...)
		story.UnseenLibraries = append(story.UnseenLibraries, notes["unseen_library"]...)
		if _, called := readState(sibling(file, "state")); called || notes["opened"] != nil {
			continue
		}
		for i, name := range notes["dlopen"][:min(len(notes["dlopen"]), len(notes["dlerror"]))] {
			*entry(&story.Unopened, func(u facts.Unopened) bool { return u.Name == name }) = facts.Unopened{
				Name: name, Error: notes["dlerror"][i],
			}
			story.Environment = environmentOf(file)
		}
	}
	for _, file := range inOrder(rec.files(".state")) {
		s, _ := readState(file)
		sought |= s.TypesSought
		story.Environment = environmentOf(file)
		for _, subject := range readSubjects(file, &s) {
			subject.addTo(story)
		}
	}
	story.Sought = cl.TypesIn(sought)
	story.UnseenFunctions = slices.Compact(slices.Sorted(slices.Values(story.UnseenFunctions)))
	story.UnseenLibraries = slices.Compact(slices.Sorted(slices.Values(story.UnseenLibraries)))
	r.Story = story
}
