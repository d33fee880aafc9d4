// Prints the option table as the properties of each kind's spec, for operator/schema/expand.

#include <nlohmann/json.hpp>

#include "engine/base/option_table.h"

namespace headroom {
namespace {

using Json = nlohmann::ordered_json;

template <typename Options>
Json PropertiesOf();

// kinds.yaml completes what this leaves out, such as the items of a list.
template <typename Value>
Json SchemaOf(Bounds bounds) {
  if constexpr (HasOptionTable<Value>) {
    return {{"type", "object"}, {"properties", PropertiesOf<Value>()}};
  } else if constexpr (std::is_same_v<Value, bool>) {
    return {{"type", "boolean"}};
  } else if constexpr (std::is_same_v<Value, int>) {
    return {{"type", "integer"}, {"minimum", bounds.least}, {"maximum", bounds.most}};
  } else if constexpr (NamedEnum<Value>) {
    return {{"type", "string"}, {"enum", EnumNames(Value())}};
  } else if constexpr (std::is_same_v<Value, std::string>) {
    Json schema = {{"type", "string"}};
    if (bounds.least > 0) schema["minLength"] = bounds.least;
    if (bounds.most != Bounds().most) schema["maxLength"] = bounds.most;
    return schema;
  } else if constexpr (std::is_same_v<Value, std::chrono::seconds>) {
    return {{"type", "duration"}};
  } else if constexpr (requires(Value value) { value.has_value(); }) {
    return SchemaOf<typename Value::value_type>(bounds);
  } else if constexpr (requires { requires NamedEnum<typename Value::value_type>; }) {
    return {{"type", "array"}, {"items", SchemaOf<typename Value::value_type>(bounds)}};
  } else {
    return {{"type", std::is_aggregate_v<Value> ? "object" : "array"}};
  }
}

template <typename Options>
Json PropertiesOf() {
  Json properties;
  ForEachOption<Options>([&]<typename Value>(const Option<Options, Value>& option) {
    Json& schema = properties[std::string(option.field)];
    schema = {{"description", option.help},
              {"immutable", option.mutability == Mutability::kImmutable}};
    schema.update(SchemaOf<Value>(option.bounds));
  });
  return properties;
}

}  // namespace
}  // namespace headroom

int main() {
  using headroom::PropertiesOf;
  const headroom::Json kinds = {{"Dump", PropertiesOf<headroom::DumpOptions>()},
                                {"Import", PropertiesOf<headroom::ImportOptions>()},
                                {"Analyze", PropertiesOf<headroom::AnalyzeOptions>()},
                                {"RestoreTest", PropertiesOf<headroom::RestoreTestOptions>()},
                                {"BinlogArchive", PropertiesOf<headroom::ArchiveOptions>()}};
  fmt::print("{}\n", kinds.dump());
}
