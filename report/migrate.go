package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
)

// object is a JSON object whose values stay as they were written, to the last digit of a large number.
type object map[string]json.RawMessage

func (o object) set(key string, value any) {
	o[key], _ = json.Marshal(value) // cannot fail for what was read from JSON
}

// migrate turns a report of schema 1 into one of schema 2. Only its lookups and consequences differ.
func migrate(data []byte) ([]byte, error) {
	var document object
	var old struct {
		Findings []object     `json:"findings"`
		Host     *host.System `json:"host"`
		Loader   icd.Loader   `json:"loader"`
		Lookups  oldLookups   `json:"lookups"`
	}
	if err := cmp.Or(json.Unmarshal(data, &document), json.Unmarshal(data, &old)); err != nil {
		return nil, err
	}
	document.set("schema_version", 2)

	for _, finding := range old.Findings {
		if err := completeConsequences(finding); err != nil {
			return nil, err
		}
	}
	if old.Findings != nil {
		document.set("findings", old.Findings)
	}

	if old.Host != nil { // the report of a log has no facts
		lookups, err := old.Lookups.convert(old.Loader, old.Host.Env)
		if err != nil {
			return nil, fmt.Errorf("lookups: %w", err)
		}
		document.set("lookups", lookups)
	}
	return json.Marshal(document)
}

// completeConsequences gives a finding's consequences, which had only an ID and a title, the other
// keys that a finding must have. They had no severity apart from their cause's, so they get that.
func completeConsequences(finding object) error {
	if finding["consequences"] == nil {
		return nil
	}
	var consequences []object
	if err := json.Unmarshal(finding["consequences"], &consequences); err != nil {
		return fmt.Errorf("consequences: %w", err)
	}
	for _, consequence := range consequences {
		if consequence["id"] == nil || consequence["title"] == nil {
			return errors.New("a consequence lacks its id or title")
		}
		consequence["severity"] = finding["severity"]
		consequence["evidence"] = json.RawMessage(`[]`)
		consequence["remedy"] = json.RawMessage(`{"text": ""}`)
	}
	finding.set("consequences", consequences)
	return nil
}

// oldLookups is the lookups of schema 1, which kept these answers under the text of their question.
type oldLookups struct {
	// Lookups takes the keys that have not changed.
	facts.Lookups

	Globs     map[string][]string         `json:"globs"`      // PATTERN
	Strings   map[string][]string         `json:"strings"`    // PATH lines REGEXP, or PATH holds REGEXP
	Searches  map[string][]string         `json:"searches"`   // NAME... in FOLDER...
	Exports   map[string][]string         `json:"exports"`    // PATH defines SYMBOL...
	KernelLog map[string][]string         `json:"kernel_log"` // WORD|WORD...
	Libraries map[string]library.Analysis `json:"libraries"`  // NAME for REQUESTER
}

func (old oldLookups) convert(loader icd.Loader, env map[string]string) (facts.Lookups, error) {
	if err := checkSize(old.Globs, old.Strings, old.Searches, old.Exports, old.KernelLog); err != nil {
		return facts.Lookups{}, err
	}
	lookups := old.Lookups

	// Later builds recorded a few more variables. Of those, only one that was set is known.
	lookups.Variables = slices.Clone(oldVariables)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !slices.Contains(oldVariables, name) {
			lookups.Variables = append(lookups.Variables, name)
		}
	}

	// Schema 1 does not say when the log was read. Checks that ask for the later log get this one too.
	for _, question := range questions(old.KernelLog) {
		words := strings.FieldsFunc(question, func(r rune) bool { return r == '|' })
		lookups.Before = lookups.Before.With(words, old.KernelLog[question])
	}

	err := cmp.Or(
		convertGlobs(&lookups, old.Globs),
		convertStrings(&lookups, old.Strings),
		convertSearches(&lookups, old.Searches, loader),
		convertExports(&lookups, old.Exports),
		convertLibraries(&lookups, old.Libraries, loader),
	)
	return lookups, err
}

// Merging answers takes quadratic time, so their size is bounded, far above that of any real machine.
const (
	mostTexts    = 10_000
	mostBytes    = 4 << 20
	mostPatterns = 256
)

var errTooLarge = errors.New("they are larger than any machine's")

func checkSize(kinds ...map[string][]string) error {
	texts, size := 0, 0
	for _, answers := range kinds {
		for question, answer := range answers {
			// A question can be a list too.
			texts += 1 + strings.Count(question, " ") + strings.Count(question, "|") + len(answer)
			size += len(question) + len(strings.Join(answer, ""))
		}
	}
	if texts > mostTexts || size > mostBytes {
		return errTooLarge
	}
	return nil
}

// questions puts those with the longest answers first, so that merging keeps the order of the fullest list.
func questions(answers map[string][]string) []string {
	return slices.SortedFunc(maps.Keys(answers), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(answers[b]), len(answers[a])), cmp.Compare(a, b))
	})
}

// convertGlobs records, for each folder that a replayed Glob walks through, what was sought and found in it.
// A folder in which no glob found anything left no trace, and counts as absent.
func convertGlobs(lookups *facts.Lookups, globs map[string][]string) error {
	// A match of /a/*/b is also a match of /a/*, which other patterns may share.
	matches := map[string][]string{}
	steps := 0
	for _, pattern := range questions(globs) {
		paths := globs[pattern]
		for {
			all := slices.Concat(matches[pattern], paths)
			slices.Sort(all)
			matches[pattern] = slices.Compact(all)
			steps += len(paths)
			if len(matches) > mostPatterns || steps > mostTexts {
				return errTooLarge
			}
			pattern = filepath.Dir(pattern)
			if !hasWildcard(pattern) {
				break
			}
			paths = checks.Map(paths, filepath.Dir)
		}
	}

	for _, pattern := range questions(matches) {
		parent := filepath.Dir(pattern)
		folders := []string{parent}
		if hasWildcard(parent) {
			folders = matches[parent]
		}
		steps += len(folders)
		if steps > mostTexts {
			return errTooLarge
		}
		for _, folder := range folders {
			extend(&lookups.Folders, folder, []string{filepath.Base(pattern)}, nil)
		}
		for _, path := range matches[pattern] {
			extend(&lookups.Folders, filepath.Dir(path), nil, []string{filepath.Base(path)})
		}
	}
	return nil
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

func convertStrings(lookups *facts.Lookups, answers map[string][]string) error {
	for _, question := range questions(answers) {
		// A path can have these words in it, and no regular expression had.
		text, linePattern, isText := cutLast(question, " lines ")
		binary, stringPattern, isBinary := cutLast(question, " holds ")
		switch {
		case isText && (!isBinary || len(text) > len(binary)):
			extend(&lookups.Lines, text, []string{linePattern}, answers[question])
		case isBinary:
			extend(&lookups.Strings, binary, []string{stringPattern}, answers[question])
		default:
			return malformed("strings", question)
		}
	}
	return nil
}

func convertSearches(lookups *facts.Lookups, answers map[string][]string, loader icd.Loader) error {
	// Only a name from an .icd file can have blanks in it.
	registered := map[string]bool{}
	for _, entry := range loader.Entries {
		registered[filepath.Base(string(entry.Name))] = true
	}
	for _, question := range questions(answers) {
		list, _, ok := cutLast(question+" ", " in ") // there may be no folder
		if !ok {
			return malformed("searches", question)
		}
		names := strings.Fields(list)
		if registered[list] {
			names = []string{list}
		}
		lookups.Installed = lookups.Installed.With(names, answers[question])
	}
	return nil
}

func convertExports(lookups *facts.Lookups, answers map[string][]string) error {
	for _, question := range questions(answers) {
		path, symbols, ok := cutLast(question, " defines ")
		if !ok {
			return malformed("exports", question)
		}
		extend(&lookups.Symbols, path, strings.Fields(symbols), answers[question])
	}
	return nil
}

func convertLibraries(lookups *facts.Lookups, answers map[string]library.Analysis, loader icd.Loader) error {
	for _, question := range slices.Sorted(maps.Keys(answers)) {
		if name, ok := strings.CutSuffix(question, " for "+loader.Path); ok {
			store(&lookups.Libraries, name, answers[question])
			continue
		}
		name, requester, ok := strings.Cut(question, " for ")
		if !ok {
			return malformed("libraries", question)
		}
		opened := lookups.OpenedBy[requester]
		store(&opened, name, answers[question])
		store(&lookups.OpenedBy, requester, opened)
	}
	return nil
}

func malformed(key, question string) error {
	return fmt.Errorf("%s has the malformed key %.100q", key, question)
}

func cutLast(text, separator string) (before, after string, found bool) {
	i := strings.LastIndex(text, separator)
	if i < 0 {
		return text, "", false
	}
	return text[:i], text[i+len(separator):], true
}

func store[T any](records *map[string]T, key string, record T) {
	if *records == nil {
		*records = map[string]T{}
	}
	(*records)[key] = record
}

// extend adds to the sample of a path.
func extend(samples *map[string]facts.Sample, path string, sought, found []string) {
	store(samples, path, (*samples)[path].With(sought, found))
}

// oldVariables are those that every report of schema 1 looked for. The list is history, and never changes.
var oldVariables = []string{
	"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OCL_ICD_PLATFORM_SORT", "OCL_ICD_DEFAULT_PLATFORM",
	"OCL_ICD_ASSUME_ICD_EXTENSION", "OCL_ICD_DEBUG", "OCL_ICD_ENABLE_TRACE", "OPENCL_VENDOR_PATH", "OPENCL_LAYERS",
	"OPENCL_LAYER_PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "CONDA_PREFIX", "HOME", "XDG_CACHE_HOME",

	"VC4CL_EXECUTE_REGISTER_POKING", "VC4CL_EXECUTE_MAILBOX", "VC4CL_EXECUTE_VCHI", "VC4CL_MEMORY_CMA",
	"VC4CL_MEMORY_VCSM", "VC4CL_MEMORY_MAILBOX", "VC4CL_NO_MAILBOX", "VC4CL_NO_V3D", "VC4CL_NO_VCSM", "VC4CL_NO_VCHI",
	"VC4CL_CACHE_FORCE", "VC4CL_EMULATOR", "VC4CL_DEBUG",

	"VIVANTE_SDK_DIR", "VIV_DEBUG", "VIV_TRACE", "VIV_CL_PROFILE", "VIV_MGPU_AFFINITY", "VIV_OCL_USE_MULTI_DEVICE",
	"VIV_ENABLE_OPENCV_WORKGROUPSIZE",

	"ROC_ENABLE_PRE_VEGA", "GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION", "AMD_LOG_LEVEL",
	"HSA_ENABLE_SDMA", "HSA_XNACK", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND", "GPU_MAX_WORKGROUP_SIZE",
	"GPU_MAX_HEAP_SIZE", "GPU_SINGLE_ALLOC_PERCENT", "GPU_ENABLE_PAL", "AMD_COMGR_CACHE_DIR",

	"XILINX_XRT", "XILINX_OPENCL", "XILINX_SDX", "XILINX_VITIS", "XCL_EMULATION_MODE", "EMCONFIG_PATH", "XRT_INI_PATH",
	"SDACCEL_INI_PATH",

	"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_CACHE_DISABLE", "NVIDIA_DRIVER_CAPABILITIES",
	"NVIDIA_VISIBLE_DEVICES", "CUDA_CACHE_PATH",

	"NEOReadDebugKeys", "OverrideGpuAddressSpace", "OverrideDefaultFP64Settings", "IGC_EnableDPEmulation",
	"NEO_FP64_EMULATION", "ZE_AFFINITY_MASK", "NEO_CACHE_DIR",

	"RUSTICL_ENABLE", "RUSTICL_FEATURES", "RUSTICL_DEVICE_TYPE", "RUSTICL_CL_VERSION", "RUSTICL_DEBUG", "LP_CL",
	"MESA_LOADER_DRIVER_OVERRIDE", "MESA_SHADER_CACHE_DIR",

	"POCL_DEVICES", "POCL_EXTRA_BUILD_FLAGS", "POCL_KERNEL_CACHE", "POCL_MEMORY_LIMIT", "POCL_MAX_WORK_GROUP_SIZE",
	"POCL_CPU_MAX_CU_COUNT", "POCL_OFFLINE_COMPILE", "POCL_PATH_CLANG", "POCL_PLATFORM_NAME_OVERRIDE",
	"POCL_LLVM_CPU_NAME", "POCL_KERNELLIB_NAME", "POCL_CACHE_DIR",
}
