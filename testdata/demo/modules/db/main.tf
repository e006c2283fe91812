variable "environment" {
  type = string
}

variable "vpc_id" {
  type = string
}

variable "size" {
  type = string
}

resource "random_id" "db" {
  prefix      = "db-"
  byte_length = 4

  keepers = {
    vpc_id = var.vpc_id
  }
}

resource "random_password" "admin" {
  length  = 24
  special = false
  # Without lower case, a search of the state for a placeholder word cannot match by chance.
  lower = false
}

resource "terraform_data" "instance" {
  input = {
    endpoint = "${random_id.db.hex}.${var.environment}.internal:5432"
    vpc_id   = var.vpc_id
    size     = var.size
  }
}

output "endpoint" {
  value = terraform_data.instance.input.endpoint
}

output "vpc_id" {
  value = var.vpc_id
}

output "password" {
  value     = random_password.admin.result
  sensitive = true
}
