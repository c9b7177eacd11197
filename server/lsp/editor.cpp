#include "server/lsp/editor.h"

#include <unistd.h>

#include <array>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <utility>

namespace memprofd::lsp {

struct Editor::Streams {
  void Read(Session& session) {
    input.async_read_some(boost::asio::buffer(bytes),
                          [this, &session](boost::system::error_code error, std::size_t size) {
                            if (error) return session.End(0);
                            reader.Append({bytes.data(), size});
                            while (session.wants_input()) {
                              const std::optional<Incoming> message = reader.Next();
                              if (!message) return Read(session);
                              session.Receive(*message);
                            }
                          });
  }

  boost::asio::io_context io{1};
  boost::asio::posix::stream_descriptor input{io, dup(STDIN_FILENO)};
  boost::asio::posix::stream_descriptor output{io, dup(STDOUT_FILENO)};
  std::array<char, 64 << 10> bytes;
  MessageReader reader;
};

Editor::Editor() : streams_(std::make_unique<Streams>()) {}

// Asio has made the input non-blocking, which a shell that shares it would inherit.
Editor::~Editor() {
  boost::system::error_code ignored;
  streams_->input.native_non_blocking(false, ignored);
}

void Editor::Post(std::function<void()> completion) { boost::asio::post(streams_->io, std::move(completion)); }

void Editor::Send(const std::string& body) {
  boost::system::error_code ignored;
  boost::asio::write(streams_->output, boost::asio::buffer(WithHeader(body)), ignored);
}

int Editor::Serve(Session& session) {
  const auto awaiting_posts = boost::asio::make_work_guard(streams_->io);
  streams_->Read(session);
  while (true) {
    const Clock::time_point next = session.Advance();
    if (const std::optional<int> status = session.exit_status()) return *status;
    streams_->io.run_one_until(next);
  }
}

}  // namespace memprofd::lsp
