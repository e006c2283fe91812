const String kProviderSource = 'example/acme';
const String kProviderVersionConstraint = '~> 1.0';
