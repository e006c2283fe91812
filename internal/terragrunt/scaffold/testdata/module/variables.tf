variable "names" {
  type        = list(string)
  description = "Two\nlines."
}

variable "ports" {
  type = set(number)
}

variable "untyped" {}

variable "tags" {
  type    = map(string)
  default = { team = "<a & b>", sizes = [1, 2.5] }
}

variable "nothing" {
  default = null
}
