package main

import (
	"encoding/json"
	"fmt"
	"io"
)

// checkOutput admits the values of --output.
func checkOutput(output string) error {
	if output != "" && output != "json" {
		return fmt.Errorf("--output=%s: give json, or leave it out for a table", output)
	}
	return nil
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
