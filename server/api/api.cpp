#include "server/api/api.h"

#include <algorithm>

#include "core/file/read_intact.h"

namespace memprofd {
namespace {

bool IsCached(const Route& route) { return route.work == Work::kLookup || route.work == Work::kScan; }

http::Response NoSuchRoute(std::string_view target) {
  std::string patterns;
  for (const Route& route : Routes()) patterns += fmt::format("{}{}", patterns.empty() ? "" : ", ", route.pattern);
  return http::ProblemResponse(problems::kNotFound, fmt::format("there is no route {}; the routes are {}",
                                                                target.substr(0, target.find('?')), patterns));
}

http::Response StreamResponse(const std::shared_ptr<Call>& call, Answer answer) {
  return {.content = std::make_shared<const http::Content>(http::Content{.type = answer.type}),
          .headers = std::move(answer.headers),
          .stream = [call, write = std::move(answer.stream)](const http::BodySink& sink, const std::stop_token& stop) {
            call->set_stop(stop);
            ReadIntact(*call, [&] {
              write(*call, [&](std::string_view bytes) {
                ThrowIfStopped(stop);
                call->RequireIntact();
                sink(bytes);
              });
            });
          }};
}

bool AdoptIfQuick(Call& call, const Plan& plan) {
  const auto open = plan.is_quick ? call.services().catalog.Peek(call.profile_name()) : nullptr;
  try {
    if (open == nullptr || !open->has_names_settled() || !plan.is_quick(*open) || !open->IsIntact()) return false;
  } catch (const Error&) {
    return false;  // A worker meets it again, and can tell damage from a rewrite.
  }
  call.Adopt(open);
  return true;
}

// A look-up that has to wait for names is slow work, and must not hold up the others or the status routes.
http::Lane LaneFor(const Route& route, const Call& call) {
  const auto open = route.work == Work::kLookup ? call.services().catalog.Peek(call.profile_name()) : nullptr;
  const bool waits_for_names = open != nullptr && !open->has_names_settled();
  return route.work == Work::kScan || waits_for_names ? http::Lane::kScan : http::Lane::kLookup;
}

http::Response Labelled(const Route& route, http::Response response) {
  response.route = route.pattern;
  return response;
}

}  // namespace

// The key is the target alone, so that a hit needs no parsing. The generations that it came from are checked instead.
struct Api::CachedAnswer {
  std::shared_ptr<const http::Content> content;
  std::vector<std::pair<std::string, std::uint64_t>> generation_ids;  // By the name that was asked for.
};

bool Api::IsCurrent(const CachedAnswer& cached) const {
  return std::ranges::all_of(cached.generation_ids, [&](const auto& name_and_id) {
    const std::shared_ptr<const Generation> generation = services_.catalog.Peek(name_and_id.first);
    return generation != nullptr && generation->id() == name_and_id.second && generation->IsIntact();
  });
}

http::Outcome Api::Handle(const http::Request& request) {
  const Route* route = MatchRoute(request.target);
  if (route == nullptr) return NoSuchRoute(request.target);
  thread_local std::string key;
  key.assign(request.accepts_gzip ? "gzip " : "plain ").append(request.target);
  try {
    if (const auto cached = IsCached(*route) ? cache_.Find<CachedAnswer>(key) : nullptr; cached && IsCurrent(*cached)) {
      return http::Response{.route = route->pattern, .content = cached->content};
    }
    return Start(*route, request, key);
  } catch (...) {
    return Labelled(*route, http::CaughtProblem());
  }
}

http::Outcome Api::Start(const Route& route, const http::Request& request, std::string_view cache_key) {
  const auto call = std::make_shared<Call>(services_, Target(request.target));
  const Target& target = call->target();
  if (route.parameters != kAnyParameters) target.RequireOnly(route.parameters);
  const std::size_t argument_start = std::min(route.pattern.find('{'), target.path().size());
  Plan plan = route.plan({target, std::string_view(target.path()).substr(argument_start), services_.settings});

  if (route.work == Work::kAtOnce || AdoptIfQuick(*call, plan)) {
    return Finish(route, call, plan, request.accepts_gzip, cache_key);
  }
  return http::Job{LaneFor(route, *call), route.pattern,
                   [this, &route, call, plan = std::move(plan), may_gzip = request.accepts_gzip,
                    key = std::string(cache_key)](const std::stop_token& stop) {
                     call->set_stop(stop);
                     return Finish(route, call, plan, may_gzip, key);
                   }};
}

http::Response Api::Finish(const Route& route, const std::shared_ptr<Call>& call, const Plan& plan, bool may_gzip,
                           std::string_view cache_key) {
  try {
    Answer answer = ReadIntact(*call, [&] { return plan.run(*call); });
    if (answer.stream) return Labelled(route, StreamResponse(call, std::move(answer)));
    const auto content = http::MakeContent(answer.type, std::move(answer.body), may_gzip);
    if (IsCached(route)) {
      auto cached = std::make_shared<CachedAnswer>(CachedAnswer{content});
      for (const UsedProfile& used : call->used()) {
        cached->generation_ids.emplace_back(used.asked_name, used.generation->id());
      }
      cache_.Insert(cache_key, {cached, content->bytes.capacity() + sizeof(http::Content) + sizeof(CachedAnswer)});
    }
    return {.route = route.pattern, .content = content, .headers = std::move(answer.headers)};
  } catch (...) {
    return Labelled(route, http::CaughtProblem());
  }
}

bool Api::IsPublic(std::string_view target) const {
  const Route* route = MatchRoute(target);
  return route != nullptr && route->is_public;
}

http::Response Api::Ask(std::string_view target, const std::stop_token& stop) {
  http::Outcome outcome = Handle({target});
  if (const auto* job = std::get_if<http::Job>(&outcome)) return job->run(stop);
  return std::get<http::Response>(std::move(outcome));
}

}  // namespace memprofd
