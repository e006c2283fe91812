# Credentials, and in tests the address of a stand-in for AWS, come from the AWS SDK's own variables.
locals {
  region = "us-east-1"
}

remote_state {
  backend = "s3"

  config = {
    bucket         = "shop-state"
    key            = "${path_relative_to_include()}/tofu.tfstate"
    region         = local.region
    use_lockfile   = true
    use_path_style = true
  }

  generate = {
    path      = "backend.tf"
    if_exists = "overwrite_terragrunt"
  }
}

generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite_terragrunt"
  contents  = <<-TF
    terraform {
      required_providers {
        aws = {
          source  = "hashicorp/aws"
          version = "~> 6.46"
        }
      }
    }

    provider "aws" {
      region            = "${local.region}"
      s3_use_path_style = true
    }
  TF
}

inputs = {
  name = "shop-${dirname(path_relative_to_include())}"
}
