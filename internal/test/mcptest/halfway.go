package mcptest

import "fmt"

// HalfWay is a module whose apply creates "early", runs the shell script, and then creates "never".
func HalfWay(script string) string {
	return fmt.Sprintf(`
resource "terraform_data" "early" {}
resource "terraform_data" "held" {
  depends_on = [terraform_data.early]
  provisioner "local-exec" { command = %q }
}
resource "terraform_data" "never" { depends_on = [terraform_data.held] }`, script)
}
