include "root" {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}

terraform {
  source = "../../../modules//db"
}

dependency "vpc" {
  config_path = "../vpc"

  mock_outputs                            = { id = "vpc-mock" }
  mock_outputs_allowed_terraform_commands = ["validate", "plan"]
}

inputs = {
  vpc_id = dependency.vpc.outputs.id
  size   = include.root.locals.env.db_size
}
