package main

import (
	"encoding/json"
	"fmt"
	"os"
)

// checkOutput admits the values of --output.
func checkOutput(output string) error {
	if output != "" && output != "json" {
		return fmt.Errorf("--output=%s: give json, or leave it out for a table", output)
	}
	return nil
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
