include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//network"
}

inputs = {
  cidr  = "10.20.0.0/16"
  zones = ["a", "b"]
}
