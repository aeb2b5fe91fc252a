package cmd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"cldoctor/checks"
	"cldoctor/checks/diagnose"
	"cldoctor/checks/shell"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/local"
	"cldoctor/probe/position"
	"cldoctor/report"
	"cldoctor/vendors"
)

// placeFlag is one of the flags that name a position.
type placeFlag struct {
	place *facts.Place
	kind  facts.PlaceKind
}

func (placeFlag) String() string { return "" }
func (placeFlag) Type() string   { return "NAME" }

func (f placeFlag) Set(name string) error {
	*f.place = facts.Place{Kind: f.kind, Name: name}
	if name == "" { // an unset variable in a script must not check the shell in its place
		return errors.New("it is empty")
	}
	return nil
}

func addPlaceFlags(command *cobra.Command, place *facts.Place) {
	for kind, usage := range map[facts.PlaceKind]string{
		facts.AsUser:    "check as the user `NAME`",
		facts.AsProcess: "check where the process `PID` stands",
		facts.AsUnit:    "check with the settings of the service `NAME`",
		facts.AsFlatpak: "check in the sandbox of the Flatpak `ID`",
	} {
		command.Flags().Var(placeFlag{place, kind}, string(kind), usage)
	}
}

// enteringError says which position could not be checked, and what to type where rights are lacking.
func enteringError(place facts.Place, err error) error {
	if err == nil {
		return nil
	}
	flag := fmt.Sprintf("--%s %s", place.Kind, shell.Quote(place.Name))
	if errors.Is(err, position.ErrNeedsRoot) {
		return fmt.Errorf("%s: %w. Type:\n  sudo %s", flag, err, strings.Join(checks.Map(os.Args, shell.Quote), " "))
	}
	return fmt.Errorf("%s: %w", flag, err)
}

// visitCommand is what runs in that position.
func visitCommand() *cobra.Command {
	return &cobra.Command{
		Use: position.Command, Hidden: true, Args: operands(),
		RunE: func(*cobra.Command, []string) error {
			connection, err := position.Arrive()
			if err != nil {
				return err
			}
			return diagnose.Doctor{Vendors: vendors.All}.Serve(interruptible(), local.Shell(), connection)
		},
	}
}

// withPosition adds to an identity the users and homes on both sides of a report from a position.
func withPosition(id host.Identity, r *report.Report) host.Identity {
	if r.Facts == nil || r.Position == nil || r.Redacted {
		return id
	}
	service, _, _ := strings.Cut(r.Position.Unit, "@")
	if id.User == r.Host.User && strings.Contains(service, id.User) {
		id.User = ""
	}
	for _, side := range []host.System{r.Host, r.Position.Shell.Host} {
		id.Homes = append(id.Homes, side.Env["HOME"])
		if !strings.Contains(service, side.User) { // a service's own user is no person
			id.Others = append(id.Others, side.User)
		}
	}
	return id
}
