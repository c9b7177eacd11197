#include "server/cli/commands.h"

#include "core/file/atomic_file.h"
#include "core/source/source_text.h"
#include "proto-json/answers/symbols_file.h"
#include "server/catalog/generation.h"
#include "server/cli/logging.h"
#include "server/cli/terminal_progress.h"

namespace memprofd {

void RunSymbols(const Settings& settings, const std::string& output) {
  const std::unique_ptr<const Generation> generation = OpenProfile(settings, TerminalProgress());
  const Source& source = generation->source();
  if (source.uses_sidecar() && !generation->raw())
    Fail(ErrorCode::kBadRequest, "give the program that was profiled with --binary");
  const std::string path = output.empty() ? source.SidecarPath() : output;
  std::vector<std::string> inputs = source.binaries;
  inputs.insert(inputs.end(), source.symbols_files.begin(), source.symbols_files.end());
  inputs.push_back(source.path);
  RequireNotAnInput(path, inputs);

  const Names* const names = generation->AwaitNames();
  generation->RequireIntact();
  if (names == nullptr) throw Error(*generation->symbols_error());
  const Fit& fit = names->fit();
  // The existing file may hold the only names of a binary that is gone.
  const FileStamp earlier = FileStamp::Of(path).value_or(FileStamp());
  if ((fit.verdict == Verdict::kMismatch || fit.is_excused) && earlier.is_regular && earlier.size > 0) {
    Fail(ErrorCode::kUnsupported, "{} is kept, because the binary does not fit; remove it to write it anyway", path);
  }
  WriteFileAtomically(path, SymbolsFileJson(WithSourceChecksums(names->symbols(), source.binaries)));
  Announce(fmt::format("{}: {} of {} functions, fit is {}", path, fit.resolved, fit.functions, NameOf(fit.verdict)));
}

}  // namespace memprofd
