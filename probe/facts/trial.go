package facts

import (
	"encoding/json"
	"maps"
)

// Change is what a trial does differently. It lasts for that trial's workers only.
type Change struct {
	// Driver is the library that the trial is about. It is registered if it is
	// not yet, and drivers that crash are left out so that they spoil nothing.
	Driver string `json:"driver,omitempty"`
	// Also are further libraries to register.
	Also []string `json:"also,omitempty"`
	// Only is exactly the drivers to register.
	Only []string `json:"only,omitempty"`
	// Loader is another libOpenCL to go through.
	Loader string `json:"loader,omitempty"`

	Set   map[string]string `json:"set,omitempty"`
	Unset []string          `json:"unset,omitempty"`
	// Scratch names variables to point at an empty private folder.
	Scratch []string `json:"scratch,omitempty"`
	// Links are symbolic links to put into that folder, by name.
	Links map[string]string `json:"links,omitempty"`

	// Devices that appear get the battery, unless ListOnly. So do those whose Key is in Retest.
	ListOnly bool     `json:"list_only,omitempty"`
	Retest   []string `json:"retest,omitempty"`
	// Probe, if set, is the only one that they get.
	Probe string `json:"probe,omitempty"`
}

// Setting is the change with one more variable set.
func (c Change) Setting(name, value string) Change {
	set := map[string]string{}
	maps.Copy(set, c.Set)
	set[name] = value
	c.Set = set
	return c
}

// Key is the same for equal changes.
func (c Change) Key() string {
	key, _ := json.Marshal(c) // cannot fail for these types
	return string(key)
}

// Trial is what a Change led to.
type Trial struct {
	Change Change `json:"change"`
	// Refused is why it was not tried.
	Refused string `json:"refused,omitempty"`
	Listing
	Platforms []*Platform `json:"platforms,omitempty"`
}

// Devices lists the devices that the trial saw.
func (t *Trial) Devices() []Device { return devicesOf(t.Platforms, t) }

// Gained lists the devices that a trial saw and that no driver lists as things are.
func (f *Facts) Gained(t *Trial) []Device { return without(t.Devices(), f.Listed()) }
