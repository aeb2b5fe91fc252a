package apps

// FoldingAtHome is the client for protein folding. FAHClient is its release 7.
var FoldingAtHome = &App{
	Name:  "Folding@home",
	Units: []string{"fah-client.service", "FAHClient.service", "foldingathome.service"},
}
