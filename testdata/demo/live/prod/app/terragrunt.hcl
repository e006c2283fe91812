include "root" {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}

terraform {
  source = "../../../modules//app"
}

dependency "vpc" {
  config_path = "../vpc"

  mock_outputs                            = { id = "vpc-mock" }
  mock_outputs_allowed_terraform_commands = ["validate", "plan"]
}

dependency "db" {
  config_path = "../db"

  mock_outputs                            = { endpoint = "db-mock.internal:5432" }
  mock_outputs_allowed_terraform_commands = ["validate", "plan"]
}

inputs = {
  vpc_id      = dependency.vpc.outputs.id
  db_endpoint = dependency.db.outputs.endpoint
  replicas    = include.root.locals.env.replicas
}
