// Command generate writes the pages that come from the code, or with -man the man pages.
package main

import (
	"bytes"
	"flag"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"cldoctor/checks/diagnose"
	"cldoctor/cmd"
	"cldoctor/report"
	"cldoctor/vendors"
)

const findingsIntro = `# Findings

Every finding, as ` + "`cldoctor explain ID`" + ` shows it. The severity is the usual one: a cause
becomes an error when an error follows from it. ` + "`make docs`" + ` writes this page from the checks.

`

func pages() (map[string][]byte, error) {
	findings, schemaText := bytes.NewBufferString(findingsIntro), &bytes.Buffer{}
	explanations := report.Explain("", diagnose.Doctor{Vendors: vendors.All}.Rules())
	if err := explanations.Write(findings, report.Markdown, report.Style{}); err != nil {
		return nil, err
	}
	schema, err := report.Schema()
	if err != nil {
		return nil, err
	}
	err = report.WriteJSON(schemaText, schema)
	return map[string][]byte{"findings.md": findings.Bytes(), "report.schema.json": schemaText.Bytes()}, err
}

func run(manFolder string) error {
	if manFolder != "" {
		if err := os.MkdirAll(manFolder, 0o755); err != nil {
			return err
		}
		return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "cldoctor"}, manFolder)
	}
	all, err := pages()
	for name, text := range all {
		if err := os.WriteFile(filepath.Join("docs", name), text, 0o644); err != nil {
			return err
		}
	}
	return err
}

func main() {
	manFolder := flag.String("man", "", "write the man pages into this `folder`")
	flag.Parse()
	if err := run(*manFolder); err != nil {
		log.Fatal(err)
	}
}
