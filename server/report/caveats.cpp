#include "server/report/report.h"

namespace memprofd {

std::vector<std::string> CaveatsOf(const Call& call) {
  std::vector<std::string> caveats;
  std::vector<std::string> nameless;
  for (const auto& [name, generation] : call.used()) {
    Call alone(call, {generation}, /*wants_names=*/true);
    const Names* const names = alone.Ask(*generation).names;
    for (std::string& warning : alone.Warnings()) caveats.push_back(std::move(warning));
    if (generation->raw() != nullptr) {
      caveats.push_back(
          fmt::format("'{}' is a raw dump, which lacks the blocks over 128 KiB that were alive at exit.", name));
    }
    if (names == nullptr) {
      nameless.push_back(name);
    } else if (names->fit().verdict != Verdict::kOk) {
      caveats.push_back(
          fmt::format("The fit of the symbols of '{}' is '{}', so names and lines may be missing or wrong.", name,
                      NameOf(names->fit().verdict)));
    }
  }
  if (nameless.size() == 1 && call.used().size() > 1) {
    caveats.push_back(
        fmt::format("'{}' has no symbols, so the lines that changed include system headers, and may be matched wrongly "
                    "after an edit.",
                    nameless[0]));
  }
  return caveats;
}

}  // namespace memprofd
