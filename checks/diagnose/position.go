package diagnose

import (
	"context"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// CheckFrom diagnoses an application's position, such as facts.Place{Kind: facts.AsUser, Name: "alice"}, and holds
// it against the shell. The two take turns. Only facts come back from there: findings and commands are made here.
func (doc Doctor) CheckFrom(
	ctx context.Context, shell probe.Running, place facts.Place, request checks.Request,
) (*checks.Result, error) {
	if place.Run == nil {
		request.Command = checks.CheckCommand
	}
	v, err := doc.visit(ctx, shell, place, request)
	if err != nil {
		return nil, err
	}
	defer v.leave()
	if !hung(v.Facts) {
		if v.position.Shell, err = doc.checkShell(ctx, shell, request, v.Facts); err != nil {
			return nil, err
		}
		if err := v.ask(); err != nil {
			return nil, err
		}
	}
	if place.Kind == facts.AsUnit && wantsExplaining(v.result()) {
		v.position.Obstacles = doc.obstacles(ctx, shell, place, v.position)
		if err := v.ask(); err != nil {
			return nil, err
		}
	}
	return v.result(), nil
}

// hung reports whether a driver or device is one to leave alone.
func hung(f *facts.Facts) bool {
	return slices.ContainsFunc(f.Drivers, f.Hung) || slices.ContainsFunc(f.Devices(), facts.Device.Hung) ||
		slices.ContainsFunc(f.Trials, func(t *facts.Trial) bool { return t.Hung() })
}

func usable(d facts.Device) bool { return d.Reachable() && d.RunsKernels() }

// checkShell lists the shell's devices, and tests those that a position goes without.
func (doc Doctor) checkShell(
	ctx context.Context, target probe.Running, request checks.Request, there *facts.Facts,
) (facts.Shell, error) {
	var s *session
	lacks := func(d facts.Device) bool {
		// Another release or driver gives the same hardware another name, and a processor is only a last resort.
		serves := func(other facts.Device) bool {
			h, known := s.hardwareOf(d)
			return d.Properties.OnHost() || (known && s.StandsFor(other, h)) || (!known && !other.Properties.OnHost())
		}
		return request.Device.Selects(d) && !slices.ContainsFunc(checks.Filter(there.Listed(), usable), serves)
	}
	s, err := doc.look(ctx, target, request, func(plan *probe.Plan) { plan.Selects, plan.LoaderFolders = lacks, nil })
	if err != nil {
		return facts.Shell{}, err
	}
	s.Survey(cl.Everything)
	s.Exercise()

	shell := facts.Shell{
		Host: s.Host, Variables: s.Lookups.Variables, Tested: true,
		Nodes: map[string]host.Node{}, Extensions: map[string]string{},
	}
	for _, d := range checks.Filter(s.Selected(), usable) {
		h, _ := s.hardwareOf(d)
		gain := facts.Gain{Key: d.Key, Name: d.Name(), Address: h.Address}
		if driver := s.Driver(d.Platform.Driver); driver != nil {
			gain.Library, gain.Source = driver.File(), driver.Source
		}
		shell.Gains = append(shell.Gains, gain)
	}
	for _, h := range s.Hardware {
		support := s.SupportFor(h)
		for _, path := range support.Nodes {
			shell.Nodes[path] = s.Node(path)
		}
		if support.Extension != "" {
			shell.Extensions[h.Address] = support.Extension
		}
	}
	shell.Created = checks.Filter(s.Appeared(), func(path string) bool { return shell.Nodes[path].Mode != "" })
	return shell, s.Err()
}

func (s *session) hardwareOf(d facts.Device) (host.Hardware, bool) {
	return checks.First(s.Hardware, func(h host.Hardware) bool { return s.StandsFor(d, h) })
}

// wantsExplaining reports whether a position lacks a device, for no reason that a node or a trial has shown.
func wantsExplaining(result *checks.Result) bool {
	shell := result.Position.Shell
	explains := func(f checks.Finding) bool {
		return f.Layer == checks.DeviceNode || f.Remedy.Proof == checks.ProofProven
	}
	return len(shell.Gains) > 0 && len(shell.Created) == 0 && !hung(result.Facts) &&
		!slices.ContainsFunc(result.Findings, explains)
}

// obstacles finds the settings of a unit that cost it a device. It lifts them all, and then puts back one
// after the other where that does no harm.
func (doc Doctor) obstacles(
	ctx context.Context, shell probe.Running, place facts.Place, position *facts.Position,
) []string {
	givenUp := false
	worksWithout := func(keys []string) bool {
		place.Without = keys
		v, err := doc.visit(ctx, shell, place, checks.Request{Command: checks.CheckCommand, Quick: true})
		if err != nil {
			givenUp = true
			return false
		}
		defer v.leave()
		givenUp = hung(v.Facts)
		works := checks.Map(checks.Filter(v.Listed(), usable), func(d facts.Device) string { return d.Key })
		return !slices.ContainsFunc(position.Shell.Gains, func(g facts.Gain) bool { return !slices.Contains(works, g.Key) })
	}
	keys := slices.Compact(checks.Map(position.Settings, func(setting string) string {
		key, _, _ := strings.Cut(setting, "=")
		return key
	}))
	if len(keys) == 0 || !worksWithout(keys) {
		return nil
	}
	lifted := keys
	for _, key := range keys {
		if givenUp {
			return nil
		}
		if fewer := checks.Filter(lifted, func(other string) bool { return other != key }); worksWithout(fewer) {
			lifted = fewer
		}
	}
	return lifted
}
