import 'package:terradart_core/terradart_core.dart';

import 'src/_provider_meta.dart';

final class AcmeProvider implements StackProvider {
  const AcmeProvider({this.site, this.alias});
  final String? site;
  @override
  final String? alias;
  @override
  String get providerName => 'acme';
  @override
  String get source => kProviderSource;
  @override
  String get versionConstraint => kProviderVersionConstraint;
  @override
  Map<String, Object?> get configArgs => {if (site != null) 'site': site};
}
