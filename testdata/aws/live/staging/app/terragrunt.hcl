include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//app"
}

dependency "network" {
  config_path = "../network"

  mock_outputs                            = { vpc_id = "vpc-mock", subnet_cidrs = ["192.0.2.0/24"] }
  mock_outputs_allowed_terraform_commands = ["validate", "plan"]
}

dependency "storage" {
  config_path = "../storage"

  mock_outputs                            = { bucket_arn = "arn:aws:s3:::mock" }
  mock_outputs_allowed_terraform_commands = ["validate", "plan"]
}

inputs = {
  vpc_id         = dependency.network.outputs.vpc_id
  client_cidrs   = dependency.network.outputs.subnet_cidrs
  bucket_arn     = dependency.storage.outputs.bucket_arn
  bucket_actions = ["s3:GetObject"]
}
