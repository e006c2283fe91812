variable "name" {
  type = string
}

variable "cidr" {
  type = string
}

variable "zones" {
  type = list(string)
}

data "aws_region" "current" {}

resource "aws_vpc" "this" {
  cidr_block = var.cidr
  tags       = { Name = var.name }
}

resource "aws_subnet" "private" {
  for_each = toset(var.zones)

  vpc_id            = aws_vpc.this.id
  availability_zone = "${data.aws_region.current.region}${each.key}"
  cidr_block        = cidrsubnet(var.cidr, 8, index(var.zones, each.key))
  tags              = { Name = "${var.name}-${each.key}" }
}

output "vpc_id" {
  value = aws_vpc.this.id
}

output "subnet_cidrs" {
  value = [for subnet in aws_subnet.private : subnet.cidr_block]
}
