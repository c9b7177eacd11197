// A small search service, whose heap profile is memprofd's bundled example.
// Usage: search DOCUMENTS QUERIES CACHED_PAGES IDLE_SECONDS
#include <array>
#include <chrono>
#include <cstdio>
#include <list>
#include <memory>
#include <random>
#include <thread>

#include "filter.h"
#include "index.h"

namespace search {
namespace {

// Makes up text in which a few words are common and most are rare.
class TextSource {
 public:
  std::string Word() {
    constexpr std::array kSyllables = {"ka", "lomen", "ti", "straver", "no", "quill", "da", "brisen"};
    std::string word;
    for (auto rank = random_() % (1 + random_() % 4000); rank > 0 || word.empty(); rank /= kSyllables.size()) {
      word += kSyllables[rank % kSyllables.size()];
    }
    return word;
  }

  std::string Words(int count) {
    std::string text;
    for (int i = 0; i < count; ++i) {
      text += Word() + ' ';
    }
    return text;
  }

  std::string Expression(int depth) {
    if (depth == 0 || random_() % 3 == 0) return Word();
    return '(' + Expression(depth - 1) + (depth % 2 == 0 ? " & " : " | ") + Expression(depth - 1) + ')';
  }

 private:
  std::mt19937 random_;
};

// The pages that were rendered last.
class PageCache {
 public:
  explicit PageCache(std::size_t capacity) : capacity_(capacity) {}

  const Buffer* Find(const std::string& query) const {
    const auto found = pages_.find(query);
    return found == pages_.end() ? nullptr : &found->second;
  }

  void Insert(const std::string& query, const Buffer& page) {
    if (capacity_ == 0) return;
    if (order_.size() == capacity_) {
      pages_.erase(order_.front());
      order_.pop_front();
    }
    order_.push_back(query);
    pages_.emplace(query, page);
  }

 private:
  std::size_t capacity_;
  std::list<std::string> order_;
  std::unordered_map<std::string, Buffer> pages_;
};

class Service {
 public:
  explicit Service(std::size_t cached_pages) : cache_(cached_pages) {}

  void Load(TextSource& source, int documents) {
    for (int i = 0; i < documents; ++i) {
      index_.Add({source.Words(5), source.Words(300)});
    }
  }

  std::size_t HandleSearch(const std::string& query) {
    access_log_.push_back("GET /search?q=" + query);
    if (const Buffer* cached = cache_.Find(query)) return cached->view().size();
    const Buffer page = index_.Render(index_.Search(query, 10));
    cache_.Insert(query, page);
    return page.view().size();
  }

  std::size_t HandleSuggest(const std::string& prefix) {
    access_log_.push_back("GET /suggest?q=" + prefix);
    std::size_t bytes = 0;
    for (const std::string& word : index_.Complete(prefix, 3)) {
      bytes += index_.Render(index_.Search(word, 1)).view().size();
    }
    return bytes;
  }

  std::size_t HandleCount(std::string_view expression) {
    const std::unique_ptr<Filter> filter = Filter::Parse(expression);
    return std::to_string(filter->Evaluate(index_).size()).size();
  }

  // One snapshot is sent to a replica and freed, and the other is kept. The same line allocates both, so only the
  // callers of that line tell which one is cold.
  void Checkpoint() {
    const Buffer sent = index_.Snapshot();
    compressed_.reserve(3 << 20);  // For a replica that asks for compression, which none does.
    std::printf("replicated %zu bytes\n", sent.view().size());
    last_snapshot_ = index_.Snapshot();
    compressed_.shrink_to_fit();
  }

 private:
  Index index_;
  PageCache cache_;
  Buffer last_snapshot_;
  std::vector<std::string> access_log_;
  std::vector<char> compressed_;
};

void RunClient(Service& service, TextSource& source, int queries) {
  std::size_t bytes = 0;
  for (int i = 0; i < queries; ++i) {
    if (i % 4 == 0) bytes += service.HandleSuggest(source.Word());
    if (i % 10 == 0) bytes += service.HandleCount(source.Expression(2));
    bytes += service.HandleSearch(source.Words(2));
  }
  std::printf("answered with %zu bytes\n", bytes);
}

// The leak: nothing deletes the reply.
void HandleHealthCheck() {
  constexpr std::size_t kReplySize = 32 << 10;
  char* const reply = new char[kReplySize]();
  std::snprintf(reply, kReplySize, "healthy");
  std::puts(reply);
}

// The peak: the whole archive is in memory for as long as the upload takes.
void UploadBackup(std::chrono::milliseconds upload_time) {
  const std::vector<char> archive(16 << 20, 'x');
  std::this_thread::sleep_for(upload_time);
  std::printf("uploaded %.8s\n", archive.data());
}

// A time without clients, in which there are 200 health checks and one backup.
void Idle(std::chrono::milliseconds time) {
  for (int i = 0; i < 200; ++i) {
    HandleHealthCheck();
    if (i == 120) UploadBackup(time / 40);
    std::this_thread::sleep_for(time / 205);
  }
}

}  // namespace
}  // namespace search

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("usage: search DOCUMENTS QUERIES CACHED_PAGES IDLE_SECONDS\n", stderr);
    return 2;
  }
  search::TextSource source;
  const auto service = std::make_unique<search::Service>(std::stoul(argv[3]));
  service->Load(source, std::stoi(argv[1]));
  service->Checkpoint();
  search::RunClient(*service, source, std::stoi(argv[2]));
  search::Idle(std::chrono::seconds(std::stoi(argv[4])));
  search::RunClient(*service, source, 50);
}
