#include "core/query/flame.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <queue>
#include <tuple>

namespace memprofd {
namespace {

// A function of either profile: its index in the current one, or a number past those.
using FlameKey = std::uint32_t;
constexpr FlameKey kPathEnd = std::numeric_limits<FlameKey>::max();

// The contexts of a flame graph as paths of functions from its root. Stacks are stored leaf first, so each path
// keeps a window of its next steps, and its stack is walked again only when the graph outgrows that.
class FlamePaths {
 public:
  struct Path {
    Totals totals;
    ContextIndex context;
    std::uint32_t side;  // 0 for the current profile, 1 for the base.
  };

  FlamePaths(const Question& current, const Question* base, const FlameOptions& options) : options_(options) {
    AddSide(current);
    if (base != nullptr) AddSide(*base);
    std::size_t most_paths = 1;
    std::size_t most_steps = 1;
    for (const Side& side : sides_) {
      most_paths += side.view.contexts().size();
      most_steps = std::max(most_steps, side.view.contexts().max_depth() + 1);
    }
    width_ = std::min({std::max(kWindowBudget / most_paths, kLeastWindow), most_steps, FlameOptions::kMostLevels});
    paths_.reserve(most_paths);
    windows_.reserve(most_paths * width_);
    for (std::uint32_t side = 0; side < sides_.size(); ++side) Collect(side);
  }

  std::size_t size() const { return paths_.size(); }
  const Path& operator[](std::uint32_t path) const { return paths_[path]; }
  std::span<const Guid> guids() const { return guids_; }

  // The function after `level` steps, or kPathEnd. A path has to be asked for each level in turn.
  FlameKey Step(std::uint32_t path, std::size_t level) {
    if (level > 0 && level % width_ == 0) {
      std::span<const FrameIndex> stack;
      sides_[paths_[path].side].view.ReadVisible(paths_[path].context, Depth::kWhole, stack);
      FillWindow(path, stack, level);
    }
    return windows_[path * width_ + level % width_];
  }

 private:
  static constexpr std::size_t kWindowBudget = 8 << 20;
  static constexpr std::size_t kLeastWindow = 8;

  struct Side {
    ContextView view;
    std::vector<FlameKey> key_of_function;
  };

  void AddSide(const Question& question) {
    Side side{ContextView(question)};
    for (const Guid guid : side.view.functions().guids()) {
      const auto shared = sides_.empty() ? std::nullopt : sides_.front().view.functions().Find(guid);
      side.key_of_function.push_back(shared ? FlameKey{*shared} : static_cast<FlameKey>(guids_.size()));
      if (!shared) guids_.push_back(guid);
    }
    sides_.push_back(std::move(side));
  }

  FlameKey KeyAt(const Side& side, std::span<const FrameIndex> stack, std::size_t step) const {
    if (step >= stack.size()) return kPathEnd;
    return side.key_of_function[side.view.functions().Of(stack[options_.invert ? step : stack.size() - 1 - step])];
  }

  void FillWindow(std::size_t path, std::span<const FrameIndex> stack, std::size_t level) {
    const Side& side = sides_[paths_[path].side];
    const std::size_t first_step = options_.zoom.size() + level;
    for (std::size_t i = 0; i < width_; ++i) windows_[path * width_ + i] = KeyAt(side, stack, first_step + i);
  }

  void Collect(std::uint32_t side) {
    ContextView& view = sides_[side].view;
    view.ForEach(view.all(), Depth::kWhole, [&](const SeenContext& context) {
      if (context.stack.size() < options_.zoom.size()) return;
      for (std::size_t step = 0; step < options_.zoom.size(); ++step) {
        if (guids_[KeyAt(sides_[side], context.stack, step)] != options_.zoom[step]) return;
      }
      paths_.push_back({context.totals, context.index, side});
      windows_.resize(windows_.size() + width_);
      FillWindow(paths_.size() - 1, context.stack, 0);
    });
  }

  const FlameOptions& options_;
  std::vector<Side> sides_;
  std::vector<Guid> guids_;
  std::size_t width_ = 0;
  LargeVector<Path> paths_;
  LargeVector<FlameKey> windows_;
};

// Grows the tree largest node first. A node owns a range of `order_`, which its children divide.
class FlameGrower {
 public:
  FlameGrower(FlamePaths& paths, const FlameOptions& options)
      : paths_(paths), options_(options), order_(paths.size()), child_of_key_(paths.guids().size(), kNoChild) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  std::vector<FlameNode> Grow(const std::stop_token& stop) {
    Branch root{.end = static_cast<std::uint32_t>(order_.size())};
    for (const std::uint32_t path : order_) root.totals[paths_[path].side] += paths_[path].totals;
    Admit(root, options_.zoom.empty() ? std::nullopt : std::optional(options_.zoom.back()), 0);
    while (!waiting_.empty()) {
      ThrowIfStopped(stop);
      const Branch branch = waiting_.top();
      waiting_.pop();
      const std::size_t level = nodes_[branch.parent].level + 1;
      if (nodes_.size() < options_.max_nodes && level < FlameOptions::kMostLevels) {
        children_[branch.parent].push_back(nodes_.size());
        Admit(branch, branch.guid, level);
      } else {
        Prune(nodes_[branch.parent].current, branch.totals[0]);
        Prune(nodes_[branch.parent].base, branch.totals[1]);
      }
    }
    return InDepthFirstOrder();
  }

 private:
  static constexpr std::uint32_t kNoChild = std::numeric_limits<std::uint32_t>::max();

  // A node that is not in the tree yet.
  struct Branch {
    std::uint64_t size = 0;
    Guid guid{};
    std::size_t parent = 0;
    FlameKey key = 0;
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::array<Totals, 2> totals{};

    bool operator<(const Branch& other) const {
      return std::tie(size, other.parent, other.guid) < std::tie(other.size, parent, guid);
    }
  };

  void Prune(FlameValues& parent, const Totals& child) const {
    parent.pruned = SaturatingAdd(parent.pruned, child[options_.metric]);
    parent.self = SaturatingAdd(parent.self, child[options_.metric]);
  }

  void Admit(const Branch& branch, std::optional<Guid> guid, std::size_t level) {
    FlameNode node{guid, level, {branch.totals[0]}, {branch.totals[1]}};
    std::vector<Branch> children;
    continuing_.clear();
    for (std::uint32_t i = branch.begin; i < branch.end; ++i) {
      const FlamePaths::Path& path = paths_[order_[i]];
      const FlameKey key = paths_.Step(order_[i], level);
      if (key == kPathEnd) {
        std::uint64_t& self = (path.side == 0 ? node.current : node.base).self;
        self = SaturatingAdd(self, path.totals[options_.metric]);
        continue;
      }
      std::uint32_t& child = child_of_key_[key];
      if (child == kNoChild) {
        child = static_cast<std::uint32_t>(children.size());
        children.push_back({.guid = paths_.guids()[key], .parent = nodes_.size(), .key = key});
      }
      children[child].totals[path.side] += path.totals;
      continuing_.emplace_back(order_[i], child);
    }

    std::uint32_t next = branch.begin;
    for (Branch& child : children) {
      child_of_key_[child.key] = kNoChild;
      child.size = SaturatingAdd(child.totals[0][options_.metric], child.totals[1][options_.metric]);
      child.begin = child.end = next;
      next += child.totals[0].contexts + child.totals[1].contexts;
    }
    for (const auto& [path, child] : continuing_) order_[children[child].end++] = path;
    for (const Branch& child : children) {
      if (child.size > 0) waiting_.push(child);
    }
    nodes_.push_back(node);
    children_.emplace_back();
  }

  std::vector<FlameNode> InDepthFirstOrder() const {
    std::vector<FlameNode> ordered;
    for (std::vector<std::size_t> pending = {0}; !pending.empty();) {
      const std::size_t node = pending.back();
      pending.pop_back();
      ordered.push_back(nodes_[node]);
      pending.insert(pending.end(), children_[node].rbegin(), children_[node].rend());
    }
    return ordered;
  }

  FlamePaths& paths_;
  const FlameOptions& options_;
  LargeVector<std::uint32_t> order_;
  std::vector<std::uint32_t> child_of_key_;
  LargeVector<std::pair<std::uint32_t, std::uint32_t>> continuing_;  // A path and its child.
  std::priority_queue<Branch> waiting_;
  std::vector<FlameNode> nodes_;
  std::vector<std::vector<std::size_t>> children_;
};

}  // namespace

std::vector<FlameNode> BuildFlame(const Question& current, const Question* base, const FlameOptions& options) {
  FlamePaths paths(current, base, options);
  return FlameGrower(paths, options).Grow(current.stop);
}

}  // namespace memprofd
