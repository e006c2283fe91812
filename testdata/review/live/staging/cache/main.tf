resource "terraform_data" "cache" {
  input = { nodes = 2 }
}
