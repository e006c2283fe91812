export 'assembly.dart';
export 'data.dart';
export 'provider.dart';
