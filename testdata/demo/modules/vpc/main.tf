variable "environment" {
  type = string
}

variable "cidr" {
  type = string
}

resource "random_id" "vpc" {
  prefix      = "vpc-"
  byte_length = 4

  keepers = {
    environment = var.environment
    cidr        = var.cidr
  }
}

output "id" {
  value = random_id.vpc.hex
}

output "cidr" {
  value = var.cidr
}
