#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "core/file/descriptor.h"
#include "server/record/preload/board.h"

namespace memprofd::record {

// The private folder in which the recorded processes leave their snapshots. It stays until `Remove`.
class RecordingFolder {
 public:
  // Under TMPDIR.
  static RecordingFolder Create();
  // One that was kept.
  explicit RecordingFolder(std::filesystem::path root);

  const std::filesystem::path& root() const { return root_; }
  // The part that the processes write to.
  std::filesystem::path shared() const { return root_ / "dumps"; }
  std::filesystem::path FileOf(std::size_t slot, const char* ending) const;

  std::span<const ProcessSlot> processes() const;
  std::uint32_t processes_past_limit() const;
  bool HasSnapshot() const;
  // Whether a recorded process, or a child that it forked, is still there.
  bool IsInUse() const;

  // Asks every process for a snapshot, and waits until each has answered or is gone.
  void TakeSnapshots() const;
  void Remove() const;

 private:
  struct Unmap {
    void operator()(Board* board) const;
  };

  std::filesystem::path root_;
  Descriptor board_file_;
  std::unique_ptr<Board, Unmap> board_;
};

}  // namespace memprofd::record
