// Only declarations, which is all that the catalog reads. Tests that run Dart use a stand-in that works.

abstract interface class TfAddressed {
  String get tfAddress;
}

sealed class TfArg<T> {
  external static TfArg<T> literal<T>(T value);
  external static TfArg<T> ref<T>(TfRef<T> ref);
  external static TfArg<T> variable<T>(String name);
  external static TfArg<T> expression<T>(String template);
}

sealed class TfRef<T> {
  external static TfRef<T> attribute<T>(TfAddressed owner, String name);
  external static TfRef<T> data<T>(Data owner, String name);
}

abstract base class Resource implements TfAddressed {
  Resource({required this.localName, this.dependsOn, this.provider});
  final String localName;
  final List<ResourceDependency>? dependsOn;
  final String? provider;
}

abstract base class Data extends Resource {
  Data({required super.localName});
}

final class ResourceDependency {
  external ResourceDependency(TfAddressed target);
}

final class TfVariable {
  external TfVariable({
    String? type,
    String? description,
    Object? defaultValue,
    bool? sensitive,
  });
}

abstract base class Stack {
  external Stack({required List<Object> providers});
  external T add<T extends Resource>(T resource);
  external T addData<T extends Data>(T data);
  external void addVariable(String name, TfVariable variable);
  external void addExternalVariable(String name);
  external void addMoved(String from, String to);
  external Future<void> writeTo(String outDir);
}
