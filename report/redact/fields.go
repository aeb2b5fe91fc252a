package redact

import "strings"

// field is where in a report a string stands.
type field struct {
	// key is its JSON key, or that of its list or map, and parent is the key above that.
	parent, key string
	// entry is the key of the nearest map entry that it is in, such as a variable's name or a file's path.
	entry string
	// isKey means that the string is itself the key of a map entry.
	isKey bool
}

// content is what kind of text a field holds.
type content int

const (
	// foreign is free text that others wrote, or that may quote them. A field that is not listed below has it.
	foreign content = iota
	// path is the name of a file.
	path
	// prose is cldoctor's own sentences. They quote nothing that the facts or the evidence lack.
	prose
	// fixed is words that cldoctor or OpenCL chose, which are never changed.
	fixed
)

// contents goes by "parent.key", or else by "key".
var contents = byKey(map[content]string{
	fixed: `
		cldoctor omitted id severity certainty layer proof reached commands status result probe vectors
		command fail_on request.only request.skip devices.type
		os_like os_codename architecture machine container bus address kernel_driver render_node
		family variable kind error reads_error defect forbids function call property signal unset scratch
		untimed channel_order channel_type mistakes.object
		format target space variables sought symbols.found installations.missing installations.removes
		processes.nodes manager packaged.state lost_libraries.state lost_registrations.state
		act asked debug mode`,
	path: `
		path real source library link loaded reads folder nearest sysroot needed_by file program group lookups.namesakes
		appeared shell.created prefix interposed.caller interposed.bound interposed.expected used cut element
		dependencies executable_stack drivers.name entries.name missing.name platforms.driver
		libraries.read_by libraries.soname
		change.driver change.also change.only change.loader change.links lookups.resolved installed_libraries.found`,
	// A library that is sought is one of cldoctor's patterns, or one that a file here has named.
	prose: `title remedy.text summary skipped installed_libraries.sought`,
})

func byKey(keys map[content]string) map[string]content {
	all := map[string]content{}
	for content, list := range keys {
		for key := range strings.FieldsSeq(list) {
			all[key] = content
		}
	}
	return all
}

func (f field) content() content {
	switch {
	case f.isKey && (f.key == "links" || (f.parent == "lookups" && f.key != "installations")):
		return path
	case f.isKey:
		return fixed
	case f.key == "properties" && (strings.HasSuffix(f.entry, "_EXTENSIONS") || strings.HasSuffix(f.entry, "_PROFILE")):
		return fixed
	}
	if content, listed := contents[f.parent+"."+f.key]; listed {
		return content
	}
	return contents[f.key]
}
