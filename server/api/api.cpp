#include "server/api/api.h"

#include <algorithm>

#include "core/file/read_intact.h"
#include "proto-json/answers/indented_json.h"
#include "server/catalog/series.h"

namespace memprofd {
namespace {

// Requests of one kind that may be under way with max_queued at 0.
constexpr std::size_t kMinRequestsPerKind = 16;
// A socket takes a body of this size at once, so it never waits in our memory for a slow reader.
constexpr std::size_t kUnchargedBodyBytes = 64 << 10;

bool IsCached(const Route& route) { return route.kind == Route::kLookup || route.kind == Route::kScan; }

const std::string& KeyOf(const http::Request& request) {
  thread_local std::string key;  // Reused, so that a cache hit allocates nothing.
  return key.assign(request.accepts_gzip ? "gzip " : "plain ").append(request.target);
}

Error NoSuchRoute(std::string_view target) {
  std::string patterns;
  for (const Route& route : Routes()) patterns += fmt::format("{}{}", patterns.empty() ? "" : ", ", route.pattern);
  return {ErrorCode::kNotFound,
          fmt::format("there is no route {}; the routes are {}", target.substr(0, target.find('?')), patterns)};
}

// The answer of the route, if the profiles stayed intact meanwhile.
Answer AnswerOf(const Route& route, Call& call) {
  const bool is_pretty = !route.ignores_parameters && call.target().Flag("pretty");
  Answer answer = ReadIntact(call, [&] { return route.answer(call); });
  if (is_pretty) answer.body = IndentedJson(answer.body);
  return answer;
}

http::Response ResponseOf(const Route& route, Answer answer, bool may_gzip) {
  return {.route = route.pattern,
          .content = http::MakeContent(answer.type, std::move(answer.body), may_gzip),
          .headers = std::move(answer.headers)};
}

// An export's format has no place for warnings, so they go into headers.
http::Headers WarningHeaders(const Call& call) {
  http::Headers headers;
  if (call.used().empty()) return headers;
  for (std::string& warning : call.Warnings()) {
    std::ranges::replace_if(warning, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
    headers.emplace_back("Memprofd-Warning", std::move(warning));
  }
  return headers;
}

}  // namespace

std::optional<http::Response> Api::HandleAtOnce(const http::Request& request) {
  const Route* route = MatchRoute(request.target);
  if (route == nullptr || route->kind == Route::kAtOnce) return Handle(request, {});
  const auto cached = IsCached(*route) ? cache_.Find<Cached>(KeyOf(request)) : nullptr;
  if (cached == nullptr || !AreCurrent(cached->origins)) return std::nullopt;
  http::Response response{.route = route->pattern, .content = cached->content};
  if (const std::size_t bytes = cached->content->bytes.size(); bytes > kUnchargedBodyBytes) {
    // A slow reader keeps the body past its eviction.
    std::optional<MemoryBudget::Reservation> reservation = services_.catalog.budget().TryReserve(bytes);
    if (!reservation) return std::nullopt;
    response.charge = std::make_shared<MemoryBudget::Reservation>(std::move(*reservation));
  }
  return response;
}

http::Response Api::Handle(const http::Request& request, const std::stop_token& stop) {
  const Route* route = MatchRoute(request.target);
  if (route == nullptr) return http::ProblemResponse(NoSuchRoute(request.target));
  try {
    if (const auto named =
            route->Find("base") != nullptr ? WithPreviousNamed(*route, Target(request.target)) : std::nullopt) {
      http::Request again = request;
      again.target = *named;
      std::optional<http::Response> response = HandleAtOnce(again);
      return response ? std::move(*response) : AnswerShared(*route, again, stop);
    }
    return IsCached(*route) ? AnswerShared(*route, request, stop) : AnswerAlone(*route, request, stop);
  } catch (...) {
    return http::ProblemResponse(http::CaughtError(), route->pattern);
  }
}

bool Api::IsPublic(std::string_view target) const {
  const Route* route = MatchRoute(target);
  return route != nullptr && route->is_public;
}

http::Response Api::Ask(std::string_view target, const std::stop_token& stop) {
  std::optional<http::Response> response = HandleAtOnce({target});
  return response ? std::move(*response) : Handle({target}, stop);
}

Call Api::Begin(const Target& target) {
  const Route& route = *MatchRoute(target.path());
  const std::optional<std::string> named = WithPreviousNamed(route, target);
  return {services_, route, named ? Target(*named) : target, {}};
}

// `base=previous` may mean another profile once a file is added, so the name replaces it before the cache sees it.
std::optional<std::string> Api::WithPreviousNamed(const Route& route, const Target& asked) {
  if (asked.Text("base") != "previous" || services_.catalog.Has("previous")) return std::nullopt;
  const auto admission = Admit(route.kind);
  const std::shared_ptr<const Slot> slot = services_.catalog.Require(asked.Text("profile").value_or(""));
  return asked.With({{"profile", slot->source().name}, {"base", PreviousProfile(services_.catalog, slot->source())}});
}

bool Api::AreCurrent(const Origins& origins) const {
  return std::ranges::all_of(origins, [&](const auto& name_and_id) {
    const std::shared_ptr<const Generation> generation = services_.catalog.Peek(name_and_id.first);
    return generation != nullptr && generation->id() == name_and_id.second && generation->IsIntact();
  });
}

// Counts a request as under way until the result is destroyed.
std::shared_ptr<const void> Api::Admit(Route::Kind kind) {
  std::atomic<std::size_t>& count = under_way_[kind];
  const std::size_t others = count++;
  std::shared_ptr<const void> admission(&count, [](std::atomic<std::size_t>* taken) { --*taken; });
  if (others >= kMinRequestsPerKind + services_.settings.max_queued) {
    Fail(ErrorCode::kUnavailable, "too many requests are waiting (the setting max_queued); try again shortly");
  }
  return admission;
}

http::Response Api::AnswerAlone(const Route& route, const http::Request& request, const std::stop_token& stop) {
  const auto call = std::make_shared<Call>(services_, route, Target(request.target), stop);
  const auto admission = route.kind >= Route::kSeries ? Admit(route.kind) : nullptr;
  Answer answer = AnswerOf(route, *call);
  if (!answer.stream) return ResponseOf(route, std::move(answer), request.accepts_gzip);
  return {.route = route.pattern,
          .content = std::make_shared<const http::Content>(http::Content{.type = answer.type}),
          .headers = WarningHeaders(*call),
          .stream = [call, admission, write = std::move(answer.stream)](const Sink& sink) {
            ReadIntact(*call, [&] {
              write([&](std::string_view bytes) {
                ThrowIfStopped(call->stop());
                call->RequireIntact();
                sink(bytes);
              });
            });
          }};
}

http::Response Api::AnswerShared(const Route& route, const http::Request& request, const std::stop_token& stop) {
  const auto admission = Admit(route.kind);
  // A slow reader may still hold an answer from a profile that has since changed. A longer key then gets a new one.
  for (std::string key = KeyOf(request);; key += ' ') {
    bool is_own = false;
    const auto compute = [&] {
      is_own = true;
      return Compute(route, request, stop);
    };
    const std::shared_ptr<const Shared> shared = shared_.Get(key, compute, stop);
    if (!is_own && !(shared->is_reusable && AreCurrent(shared->origins))) continue;
    http::Response response = shared->response;
    if (!response.error) response.charge = shared;
    return response;
  }
}

// A failure is shared too, so that identical requests do not each wait out the timeout in turn. It throws only if this
// request's client has left; the next request that waits then computes the answer.
Api::Shared Api::Compute(const Route& route, const http::Request& request, const std::stop_token& stop) {
  Call call(services_, route, Target(request.target), stop);
  Shared made;
  try {
    Answer answer = AnswerOf(route, call);
    made.is_reusable = answer.is_reusable;
    made.response = ResponseOf(route, std::move(answer), request.accepts_gzip);
  } catch (...) {
    ThrowIfStopped(stop);
    made.response = http::ProblemResponse(http::CaughtError(), route.pattern);
  }
  for (const UsedProfile& used : call.used()) made.origins.emplace_back(used.asked_name, used.generation->id());
  const std::size_t bytes = made.response.content->bytes.capacity();
  made.reservation = call.TakeReservation(bytes);
  if (!made.response.error && made.is_reusable) {
    cache_.Insert(KeyOf(request), {std::make_shared<Cached>(Cached{made.response.content, made.origins}),
                                   bytes + sizeof(http::Content) + sizeof(Cached)});
  }
  return made;
}

}  // namespace memprofd
