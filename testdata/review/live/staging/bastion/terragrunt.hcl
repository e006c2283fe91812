include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//bastion"
}

inputs = {
  backup_action = "s3:GetObject"

  rules = [
    { description = "Office", port = 22, cidr_blocks = ["198.51.100.0/24"] },
    { description = "Metrics", port = 9100, cidr_blocks = ["10.0.0.0/8"] },
    { description = "Health", port = 8080, cidr_blocks = ["10.0.0.0/8"] },
  ]
}
