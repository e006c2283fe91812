locals {
  env = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals

  # With STATE_BUCKET set, state is kept in S3; without it, beside each unit.
  bucket  = get_env("STATE_BUCKET", "")
  backend = local.bucket == "" ? "local" : "s3"

  backends = {
    local = {
      path = "${get_terragrunt_dir()}/tofu.tfstate"
    }
    s3 = {
      bucket       = local.bucket
      key          = "${get_env("STATE_PREFIX", "demo")}/${path_relative_to_include()}/tofu.tfstate"
      region       = "us-east-1"
      use_lockfile = true

      # An S3-compatible server: nothing may be asked of AWS itself.
      endpoints                   = { s3 = get_env("STATE_ENDPOINT", "http://127.0.0.1:8333") }
      use_path_style              = true
      skip_credentials_validation = true
      skip_metadata_api_check     = true
      skip_requesting_account_id  = true
    }
  }
}

remote_state {
  backend = local.backend
  config  = local.backends[local.backend]

  generate = {
    path      = "backend.tf"
    if_exists = "overwrite_terragrunt"
  }
}

generate "versions" {
  path      = "versions.tf"
  if_exists = "overwrite_terragrunt"
  contents  = <<-TF
    terraform {
      required_providers {
        random = {
          source  = "hashicorp/random"
          version = "~> 3.9"
        }
      }
    }
  TF
}

inputs = {
  environment = local.env.name
}
