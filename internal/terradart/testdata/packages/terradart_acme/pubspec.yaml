name: terradart_acme
version: 0.28.1
environment:
  sdk: ^3.6.0
dependencies:
  terradart_core: ^0.28.0
