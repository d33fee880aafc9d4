#include "operator/controller/objects/storage.h"

namespace headroom::controller {

using kube::Text;

std::string FolderOf(const Json& storage) {
  const std::string folder = Text(storage, {"volume", "path"}) + Text(storage, {"s3", "prefix"});
  return folder.substr(0, folder.find_last_not_of('/') + 1);
}

Json Relocated(const Json& storage, const std::string& folder) {
  const bool on_s3 = storage.contains("s3");
  const char* const block = on_s3 ? "s3" : "volume";
  Json moved = {{block, storage.at(block)}};
  moved[block][on_s3 ? "prefix" : "path"] = folder;
  return moved;
}

std::string DescribeStorage(const Json& storage) {
  const std::string folder = FolderOf(storage);
  if (storage.contains("s3")) {
    return fmt::format("s3://{}/{}", Text(storage, {"s3", "bucket"}), folder);
  }
  return fmt::format("{} on the claim {}", folder.empty() ? "the root" : folder,
                     Text(storage, {"volume", "claimName"}));
}

std::string SharedClaimOf(const Resource& resource) {
  const Json spec = PinnedSpec(resource);
  if (spec.value("parallelism", 1) == 1) return "";
  return Text(spec, {resource.kind == JobKind::kDump ? "to" : "from", "volume", "claimName"});
}

Json PinnedSpec(const Resource& resource) {
  Json spec = resource.spec();
  const Json& source = resource.status.source;
  if (source.is_null()) return spec;
  // Keys for S3 that the Import itself names may still change.
  Json& from = spec["from"];
  from = from.contains("dumpRef") ? source : Relocated(from, FolderOf(source));
  if (resource.kind == JobKind::kRestoreTest) from["latest"] = false;
  return spec;
}

}  // namespace headroom::controller
