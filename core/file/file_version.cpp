#include "core/file/file_version.h"

#include <sys/inotify.h>

#include <map>

#include "core/base/mutex.h"

namespace memprofd {

// An inotify watch that ends at the first write. Versions of one file share it, since the kernel gives them one number.
class FileVersion::WriteMark {
 public:
  static inline Mutex mutex;

  explicit WriteMark(int number) : number_(number) {}
  WriteMark(const WriteMark&) = delete;
  WriteMark& operator=(const WriteMark&) = delete;
  ~WriteMark() {
    const Lock lock(mutex);
    // A new version may have taken the watch over.
    if (const auto found = unwritten_.find(number_); found != unwritten_.end() && found->second.expired()) {
      inotify_rm_watch(events_, number_);
      unwritten_.erase(found);
    }
  }

  // Null past the system's limits.
  static std::shared_ptr<const WriteMark> For(const std::string& path) {
    const Lock lock(mutex);
    if (events_ < 0) events_ = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    TakeEvents();
    // Writes through a mapping show only when the writer closes the file.
    const int number = inotify_add_watch(events_, path.c_str(), IN_MODIFY | IN_CLOSE_WRITE | IN_ONESHOT);
    if (number < 0) return nullptr;
    std::shared_ptr<const WriteMark> mark = unwritten_[number].lock();
    if (mark == nullptr) unwritten_[number] = mark = std::make_shared<const WriteMark>(number);
    return mark;
  }

  bool SawWrite() const REQUIRES(mutex) {
    TakeEvents();
    return !unwritten_.contains(number_);
  }

 private:
  static void TakeEvents() REQUIRES(mutex) {
    // The events of a file carry no name.
    for (inotify_event event{}; read(events_, &event, sizeof event) > 0;) {
      if ((event.mask & IN_Q_OVERFLOW) != 0) unwritten_.clear();
      unwritten_.erase(event.wd);
    }
  }

  static inline int events_ GUARDED_BY(mutex) = -1;
  static inline std::map<int, std::weak_ptr<const WriteMark>> unwritten_ GUARDED_BY(mutex);

  const int number_;
};

void FileVersion::Watch() const {
  std::shared_ptr<const WriteMark> mark = WriteMark::For(path_);
  if (!Matches(FileStamp::Of(path_))) return;  // It came too late.
  const Lock lock(WriteMark::mutex);
  if (mark_ == nullptr) mark_.swap(mark);
}

bool FileVersion::Matches(const std::optional<FileStamp>& now) const {
  if (!now || !stamp_) return now == stamp_;
  if (now->device != stamp_->device || now->inode != stamp_->inode) return false;
  if (now->size != stamp_->size || now->modified_ns != stamp_->modified_ns) return false;
  if (now->changed_ns == stamp_->changed_ns) return true;
  {
    const Lock lock(WriteMark::mutex);
    if (mark_ != nullptr) return !mark_->SawWrite();
  }
  if (now->attributes != stamp_->attributes) return true;
  // Being moved away is no write either.
  const std::optional<FileStamp> at_path = FileStamp::Of(path_);
  return !at_path || at_path->inode != now->inode || at_path->device != now->device;
}

}  // namespace memprofd
