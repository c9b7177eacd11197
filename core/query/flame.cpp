#include "core/query/flame.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <limits>
#include <set>
#include <tuple>
#include <utility>

#include "core/query/flame_paths.h"

namespace memprofd {
namespace {

// Builds the graph best first, so that its cost follows `max_nodes` and not the size of the profile.
//
// A queue holds the nodes that may come next, each with cursors for the contexts that pass through it. The largest is
// taken into the graph and expanded: its cursors move on by one visible frame and are grouped by function, which gives
// its children. These join the queue. The queue never holds more nodes than the graph has room for, and a node that
// drops out of it is added to its parent's `pruned`.
class FlameBuilder {
 public:
  FlameBuilder(const Question& current, const Question* base, const FlameOptions& options)
      : options_(options), stop_(current.stop) {
    AddSide(kCurrentSide, current);
    if (base != nullptr) AddSide(kBaseSide, *base);
    child_of_key_.resize(guids_.size(), kNone);
  }

  std::vector<FlameNode> Build() {
    PendingNode root = Root();
    Expand(root);
    while (!queue_.empty()) {
      ThrowIfStopped(stop_);
      auto next = queue_.extract(queue_.begin());
      children_[next.value().parent].push_back(nodes_.size());
      Expand(next.value());
    }
    return InDepthFirstOrder();
  }

 private:
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  // A function of either profile: its index in the current one, or a number past those.
  using Key = std::uint32_t;

  std::uint64_t SizeOf(const BySide<std::uint64_t>& values) const {
    return SaturatingAdd(values[kCurrentSide], options_.base_scale(values[kBaseSide]));
  }

  struct Side {
    Side(std::size_t which, const Question& question, bool invert)
        : number(which), paths(question, invert), functions(question.profile.Functions()) {}

    Key KeyOf(FrameIndex frame) const { return key_of_function[functions.Of(frame)]; }

    const std::size_t number;  // kBaseSide or kCurrentSide.
    FlamePaths paths;
    const FunctionTable& functions;
    std::vector<Key> key_of_function;
  };

  // A child of the node that is being expanded.
  struct Child {
    Key key = 0;
    BySide<std::uint32_t> cursor_count{};
    BySide<std::uint64_t> values{};
    std::uint64_t size = 0;
  };

  // In deep stacks, most cursors go on to one child. Its totals are the parent's less those of the other children,
  // which saves adding up its cursors at every level.
  struct MainChild {
    Key key = kNone;
    BySide<Totals> totals;
  };

  // A node that is not in the tree yet.
  struct PendingNode {
    std::optional<Guid> guid;
    std::size_t parent = 0;
    std::size_t level = 0;
    BySide<std::uint64_t> values{};
    std::uint64_t size = 0;
    BySide<std::vector<PathCursor>> cursors;
    std::optional<BySide<Totals>> totals;  // Known ahead for a main child, unless they have saturated.

    // Largest first. Ties go to the earlier parent, and then to the smaller GUID.
    bool operator<(const PendingNode& other) const {
      return std::tie(other.size, parent, guid) < std::tie(size, other.parent, other.guid);
    }
  };

  void AddSide(std::size_t number, const Question& question) {
    Side& side = sides_.emplace_back(number, question, options_.invert);
    side.key_of_function.reserve(side.functions.size());
    for (const Guid guid : side.functions.guids()) {
      const auto there =
          number == kCurrentSide ? std::nullopt : question.counterparts[side.key_of_function.size()].guid;
      const auto shared = there ? sides_.front().functions.Find(*there) : std::nullopt;
      side.key_of_function.push_back(shared ? Key{*shared} : static_cast<Key>(guids_.size()));
      if (!shared) guids_.push_back(guid);
    }
  }

  // Moves the node's cursors on by one frame, and calls `visit(side, frame, cursor)` for each result.
  template <typename Visit>
  void Step(const PendingNode& pending, Visit visit) const {
    for (const Side& side : sides_) {
      side.paths.Step(pending.cursors[side.number], !pending.guid,
                      [&](FrameIndex frame, const PathCursor& cursor) { visit(side, frame, cursor); });
    }
  }

  PendingNode Root() const {
    PendingNode root;
    for (const Side& side : sides_) root.cursors[side.number] = side.paths.Start();
    for (const Guid guid : options_.zoom) {
      ThrowIfStopped(stop_);
      PendingNode inner{guid};
      Key chosen = kNone;  // Of two children with this GUID, the one that the current profile has.
      Step(root, [&](const Side& side, FrameIndex frame, const PathCursor& cursor) {
        if (frame == kNoFrame) return;
        const Key key = side.KeyOf(frame);
        if (guids_[key] != guid || key > chosen) return;
        if (std::exchange(chosen, key) != key) inner.cursors = {};
        inner.cursors[side.number].push_back(cursor);
      });
      root = std::move(inner);
    }
    return root;
  }

  static FlameValues& ValuesOf(FlameNode& node, std::size_t side) {
    return side == kBaseSide ? node.base : node.current;
  }

  void Prune(std::size_t parent, const BySide<std::uint64_t>& child) {
    for (const std::size_t side : {kBaseSide, kCurrentSide}) {
      FlameValues& values = ValuesOf(nodes_[parent], side);
      values.pruned = SaturatingAdd(values.pruned, child[side]);
      values.self = SaturatingAdd(values.self, child[side]);
    }
  }

  void Expand(PendingNode& pending) {
    AddNode(pending);
    const std::size_t room = options_.max_nodes - nodes_.size();
    KeepLargestChildren(pending.level + 1 < FlameOptions::kMaxLevels ? room : 0);
    if (!candidates_.empty()) QueueChildren(pending);
    while (queue_.size() > room) {
      const auto smallest = queue_.extract(std::prev(queue_.end()));
      Prune(smallest.value().parent, smallest.value().values);
    }
  }

  // Takes the function that the middle cursor goes to. A bad guess costs only time.
  Key GuessMainChild(const PendingNode& pending) const {
    const Side& side = pending.cursors[kCurrentSide].empty() ? sides_.back() : sides_.front();
    const std::span<const PathCursor> cursors = pending.cursors[side.number];
    Key key = kNone;
    if (!pending.guid || cursors.empty()) return key;
    side.paths.Step(cursors.subspan(cursors.size() / 2, 1), false, [&](FrameIndex frame, const PathCursor&) {
      if (frame != kNoFrame) key = side.KeyOf(frame);
    });
    return key;
  }

  Child& ChildOf(Key key) {
    if (child_of_key_[key] == kNone) {
      child_of_key_[key] = static_cast<std::uint32_t>(candidates_.size());
      candidates_.push_back({key});
    }
    return candidates_[child_of_key_[key]];
  }

  // Adds the node to the graph, and leaves its children in `candidates_`.
  void AddNode(const PendingNode& pending) {
    FlameNode node{pending.guid, pending.level};
    candidates_.clear();
    for (auto& steps : steps_) steps.clear();
    main_child_ = {GuessMainChild(pending)};
    BySide<Totals> others;
    Step(pending, [&](const Side& side, FrameIndex frame, const PathCursor& cursor) {
      std::uint64_t* value = &ValuesOf(node, side.number).self;
      if (frame != kNoFrame) {
        const Key key = side.KeyOf(frame);
        Child& child = ChildOf(key);
        ++child.cursor_count[side.number];
        if (pending.guid) steps_[side.number].push_back({key, cursor});
        if (key == main_child_.key) {
          if (!pending.totals) side.paths.AddTo(main_child_.totals[side.number], cursor);
          return;
        }
        value = &child.values[side.number];
      }
      // Adding to 0 gives this cursor's own value. Subtracting the sum before would be wrong once it has saturated.
      std::uint64_t& sum = others[side.number][options_.metric];
      const std::uint64_t before = std::exchange(sum, 0);
      side.paths.AddTo(others[side.number], cursor);
      *value = SaturatingAdd(*value, sum);
      sum = SaturatingAdd(before, sum);
    });
    for (const std::size_t side : {kBaseSide, kCurrentSide}) {
      if (pending.totals) (main_child_.totals[side] = (*pending.totals)[side]) -= others[side];
      ValuesOf(node, side).totals = others[side] += main_child_.totals[side];
      if (main_child_.key != kNone) ChildOf(main_child_.key).values[side] = main_child_.totals[side][options_.metric];
    }
    for (Child& child : candidates_) {
      child_of_key_[child.key] = kNone;
      child.size = SizeOf(child.values);
    }
    nodes_.push_back(node);
    children_.emplace_back();
  }

  void KeepLargestChildren(std::size_t room) {
    // Of equal sizes, the child of the earlier parent comes first.
    const std::uint64_t too_small = room > 0 && queue_.size() >= room ? queue_.rbegin()->size : 0;
    std::erase_if(candidates_, [&](const Child& child) {
      const bool is_out = child.size <= too_small;
      if (is_out) Prune(nodes_.size() - 1, child.values);
      return is_out;
    });
    if (candidates_.size() <= room) return;
    const auto rest = candidates_.begin() + static_cast<std::ptrdiff_t>(room);
    std::nth_element(candidates_.begin(), rest, candidates_.end(), [&](const Child& a, const Child& b) {
      return a.size != b.size ? a.size > b.size : guids_[a.key] < guids_[b.key];
    });
    for (const Child& child : std::span(rest, candidates_.end())) Prune(nodes_.size() - 1, child.values);
    candidates_.resize(room);
  }

  void QueueChildren(PendingNode& parent) {
    if (parent.guid) parent.cursors = {};
    std::vector<PendingNode> children;
    children.reserve(candidates_.size());
    for (const Child& child : candidates_) {
      child_of_key_[child.key] = static_cast<std::uint32_t>(children.size());
      children.push_back({guids_[child.key], nodes_.size() - 1, parent.level + 1, child.values, child.size});
      if (child.key == main_child_.key && std::ranges::none_of(main_child_.totals, &Totals::has_saturated)) {
        children.back().totals = main_child_.totals;
      }
      for (const std::size_t side : {kBaseSide, kCurrentSide}) {
        children.back().cursors[side].reserve(child.cursor_count[side]);
      }
    }
    const auto assign = [&](std::size_t side, Key key, const PathCursor& cursor) {
      if (child_of_key_[key] != kNone) children[child_of_key_[key]].cursors[side].push_back(cursor);
    };
    if (parent.guid) {
      for (const std::size_t side : {kBaseSide, kCurrentSide}) {
        for (const auto& [key, cursor] : steps_[side]) assign(side, key, cursor);
      }
    } else {
      Step(parent, [&](const Side& side, FrameIndex frame, const PathCursor& cursor) {
        if (frame != kNoFrame) assign(side.number, side.KeyOf(frame), cursor);
      });
    }
    for (const Child& child : candidates_) child_of_key_[child.key] = kNone;
    queue_.insert(std::move_iterator(children.begin()), std::move_iterator(children.end()));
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

  const FlameOptions& options_;
  const std::stop_token stop_;
  std::deque<Side> sides_;   // The current profile, and the base if there is one.
  std::vector<Guid> guids_;  // By key.
  std::vector<Child> candidates_;
  MainChild main_child_;
  // The moved cursors, kept between `AddNode` and `QueueChildren`. Those of the root could be one for every context,
  // so they are computed twice instead.
  BySide<std::deque<std::pair<Key, PathCursor>>> steps_;
  std::vector<std::uint32_t> child_of_key_;  // All kNone between steps.
  std::multiset<PendingNode> queue_;         // Siblings can tie: a renumbered lambda may have the GUID of another.
  std::vector<FlameNode> nodes_;
  std::vector<std::vector<std::size_t>> children_;
};

// Rounds the running sum of the nodes' own values, so that each node still is the sum of its parts.
void ScaleBase(std::span<FlameNode> nodes, Scale scale, Metric metric) {
  std::uint64_t before = 0;
  for (FlameNode& node : nodes) {
    const FlameValues plain = node.base;
    const auto scaled = [&](std::uint64_t value) {
      const std::uint64_t end = scale(SaturatingAdd(before, value));
      return end == UINT64_MAX ? scale(value) : end - scale(before);
    };
    node.base = {scale(plain.totals), scaled(plain.self), scaled(plain.pruned)};
    node.base.totals[metric] = scaled(plain.totals[metric]);
    before = SaturatingAdd(before, plain.self);
  }
}

}  // namespace

std::vector<FlameNode> BuildFlame(const Question& current, const Question* base, const FlameOptions& options) {
  std::vector<FlameNode> nodes = FlameBuilder(current, base, options).Build();
  if (!options.base_scale.is_one()) ScaleBase(nodes, options.base_scale, options.metric);
  return nodes;
}

}  // namespace memprofd
