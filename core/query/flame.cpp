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

// Grows the tree largest node first. It follows only as many branches as the answer has room for.
class FlameGrower {
 public:
  FlameGrower(const Question& current, const Question* base, const FlameOptions& options)
      : options_(options), stop_(current.stop) {
    AddSide(current);
    if (base != nullptr) AddSide(*base);
    offshoot_of_key_.resize(guids_.size(), kNone);
  }

  std::vector<FlameNode> Grow() {
    Branch root = Root();
    Admit(root);
    while (!waiting_.empty()) {
      ThrowIfStopped(stop_);
      auto next = waiting_.extract(waiting_.begin());
      children_[next.value().parent].push_back(nodes_.size());
      Admit(next.value());
    }
    return InDepthFirstOrder();
  }

 private:
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  // A function of either profile: its index in the current one, or a number past those.
  using Key = std::uint32_t;
  template <typename T>
  using BySide = std::array<T, 2>;  // The current profile, then the base.

  std::uint64_t SizeOf(const BySide<std::uint64_t>& values) const {
    return SaturatingAdd(values[0], options_.base_scale(values[1]));
  }

  struct Side {
    Side(const Question& question, bool invert) : paths(question, invert), functions(question.profile.Functions()) {}

    Key KeyOf(FrameIndex frame) const { return key_of_function[functions.Of(frame)]; }

    FlamePaths paths;
    const FunctionTable& functions;
    std::vector<Key> key_of_function;
  };

  // A child of the node that is being admitted.
  struct Offshoot {
    Key key = 0;
    BySide<std::uint32_t> strand_count{};
    BySide<std::uint64_t> values{};
    std::uint64_t size = 0;
  };

  // The offshoot that gets what the others leave of their parent's totals, so that its strands need no adding up.
  struct Heir {
    Key key = kNone;
    BySide<Totals> totals;
  };

  // A node that is not in the tree yet.
  struct Branch {
    std::optional<Guid> guid;
    std::size_t parent = 0;
    std::size_t level = 0;
    BySide<std::uint64_t> values{};
    std::uint64_t size = 0;
    BySide<std::vector<Strand>> strands;
    std::optional<BySide<Totals>> totals;  // Only an heir's, and never saturated.

    // Whether it comes first.
    bool operator<(const Branch& other) const {
      return std::tie(other.size, parent, guid) < std::tie(size, other.parent, other.guid);
    }
  };

  void AddSide(const Question& question) {
    Side& side = sides_.emplace_back(question, options_.invert);
    side.key_of_function.reserve(side.functions.size());
    for (const Guid guid : side.functions.guids()) {
      const auto there = sides_.size() == 1 ? std::nullopt : question.counterparts[side.key_of_function.size()].guid;
      const auto shared = there ? sides_.front().functions.Find(*there) : std::nullopt;
      side.key_of_function.push_back(shared ? Key{*shared} : static_cast<Key>(guids_.size()));
      if (!shared) guids_.push_back(guid);
    }
  }

  // Calls `visit(side, its number, frame, strand)` for the branch's next step.
  template <typename Visit>
  void Step(const Branch& branch, Visit visit) const {
    for (std::size_t number = 0; number < sides_.size(); ++number) {
      const Side& side = sides_[number];
      side.paths.Step(branch.strands[number], !branch.guid,
                      [&](FrameIndex frame, const Strand& strand) { visit(side, number, frame, strand); });
    }
  }

  Branch Root() const {
    Branch root;
    for (std::size_t side = 0; side < sides_.size(); ++side) root.strands[side] = sides_[side].paths.Start();
    for (const Guid guid : options_.zoom) {
      ThrowIfStopped(stop_);
      Branch inner{guid};
      Key chosen = kNone;  // Of two children with this GUID, the one that the current profile has.
      Step(root, [&](const Side& side, std::size_t number, FrameIndex frame, const Strand& strand) {
        if (frame == kNoFrame) return;
        const Key key = side.KeyOf(frame);
        if (guids_[key] != guid || key > chosen) return;
        if (std::exchange(chosen, key) != key) inner.strands = {};
        inner.strands[number].push_back(strand);
      });
      root = std::move(inner);
    }
    return root;
  }

  static FlameValues& ValuesOf(FlameNode& node, std::size_t side) { return side == 0 ? node.current : node.base; }

  void Prune(std::size_t parent, const BySide<std::uint64_t>& child) {
    for (std::size_t side = 0; side < child.size(); ++side) {
      FlameValues& values = ValuesOf(nodes_[parent], side);
      values.pruned = SaturatingAdd(values.pruned, child[side]);
      values.self = SaturatingAdd(values.self, child[side]);
    }
  }

  void Admit(Branch& branch) {
    AddNode(branch);
    const std::size_t room = options_.max_nodes - nodes_.size();
    KeepLargestOffshoots(branch.level + 1 < FlameOptions::kMaxLevels ? room : 0);
    if (!offshoots_.empty()) QueueOffshoots(branch);
    while (waiting_.size() > room) {
      const auto smallest = waiting_.extract(std::prev(waiting_.end()));
      Prune(smallest.value().parent, smallest.value().values);
    }
  }

  // Where one strand goes next, which in deep stacks is where most of them go.
  Key GuessHeir(const Branch& branch) const {
    const std::size_t number = branch.strands[0].empty() ? sides_.size() - 1 : 0;
    const std::span<const Strand> strands = branch.strands[number];
    Key key = kNone;
    if (!branch.guid || strands.empty()) return key;
    sides_[number].paths.Step(strands.subspan(strands.size() / 2, 1), false, [&](FrameIndex frame, const Strand&) {
      if (frame != kNoFrame) key = sides_[number].KeyOf(frame);
    });
    return key;
  }

  Offshoot& OffshootOf(Key key) {
    if (offshoot_of_key_[key] == kNone) {
      offshoot_of_key_[key] = static_cast<std::uint32_t>(offshoots_.size());
      offshoots_.push_back({key});
    }
    return offshoots_[offshoot_of_key_[key]];
  }

  // Also finds its offshoots.
  void AddNode(const Branch& branch) {
    FlameNode node{branch.guid, branch.level};
    offshoots_.clear();
    for (auto& steps : steps_) steps.clear();
    heir_ = {GuessHeir(branch)};
    BySide<Totals> others;
    Step(branch, [&](const Side& side, std::size_t number, FrameIndex frame, const Strand& strand) {
      std::uint64_t* value = &ValuesOf(node, number).self;
      if (frame != kNoFrame) {
        const Key key = side.KeyOf(frame);
        Offshoot& offshoot = OffshootOf(key);
        ++offshoot.strand_count[number];
        if (branch.guid) steps_[number].push_back({key, strand});
        if (key == heir_.key) {
          if (!branch.totals) heir_.totals[number] += side.paths.TotalsOf(strand);
          return;
        }
        value = &offshoot.values[number];
      }
      const Totals totals = side.paths.TotalsOf(strand);
      others[number] += totals;
      *value = SaturatingAdd(*value, totals[options_.metric]);
    });
    for (std::size_t side = 0; side < sides_.size(); ++side) {
      if (branch.totals) (heir_.totals[side] = (*branch.totals)[side]) -= others[side];
      ValuesOf(node, side).totals = others[side] += heir_.totals[side];
      if (heir_.key != kNone) OffshootOf(heir_.key).values[side] = heir_.totals[side][options_.metric];
    }
    for (Offshoot& offshoot : offshoots_) {
      offshoot_of_key_[offshoot.key] = kNone;
      offshoot.size = SizeOf(offshoot.values);
    }
    nodes_.push_back(node);
    children_.emplace_back();
  }

  void KeepLargestOffshoots(std::size_t room) {
    // Of equal sizes, the child of the earlier parent comes first.
    const std::uint64_t too_small = room > 0 && waiting_.size() >= room ? waiting_.rbegin()->size : 0;
    std::erase_if(offshoots_, [&](const Offshoot& offshoot) {
      const bool is_out = offshoot.size <= too_small;
      if (is_out) Prune(nodes_.size() - 1, offshoot.values);
      return is_out;
    });
    if (offshoots_.size() <= room) return;
    const auto rest = offshoots_.begin() + static_cast<std::ptrdiff_t>(room);
    std::nth_element(offshoots_.begin(), rest, offshoots_.end(), [&](const Offshoot& a, const Offshoot& b) {
      return a.size != b.size ? a.size > b.size : guids_[a.key] < guids_[b.key];
    });
    for (const Offshoot& offshoot : std::span(rest, offshoots_.end())) Prune(nodes_.size() - 1, offshoot.values);
    offshoots_.resize(room);
  }

  void QueueOffshoots(Branch& parent) {
    if (parent.guid) parent.strands = {};
    std::vector<Branch> branches;
    branches.reserve(offshoots_.size());
    for (const Offshoot& offshoot : offshoots_) {
      offshoot_of_key_[offshoot.key] = static_cast<std::uint32_t>(branches.size());
      branches.push_back({guids_[offshoot.key], nodes_.size() - 1, parent.level + 1, offshoot.values, offshoot.size});
      if (offshoot.key == heir_.key && std::ranges::none_of(heir_.totals, &Totals::has_saturated)) {
        branches.back().totals = heir_.totals;
      }
      for (std::size_t side = 0; side < sides_.size(); ++side) {
        branches.back().strands[side].reserve(offshoot.strand_count[side]);
      }
    }
    const auto deal = [&](std::size_t side, Key key, const Strand& strand) {
      if (offshoot_of_key_[key] != kNone) branches[offshoot_of_key_[key]].strands[side].push_back(strand);
    };
    if (parent.guid) {
      for (std::size_t side = 0; side < steps_.size(); ++side) {
        for (const auto& [key, strand] : steps_[side]) deal(side, key, strand);
      }
    } else {
      Step(parent, [&](const Side& side, std::size_t number, FrameIndex frame, const Strand& strand) {
        if (frame != kNoFrame) deal(number, side.KeyOf(frame), strand);
      });
    }
    for (const Offshoot& offshoot : offshoots_) offshoot_of_key_[offshoot.key] = kNone;
    waiting_.insert(std::move_iterator(branches.begin()), std::move_iterator(branches.end()));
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
  std::deque<Side> sides_;
  std::vector<Guid> guids_;  // By key.
  std::vector<Offshoot> offshoots_;
  Heir heir_;
  // The strands of all offshoots. The first step would fill it with every context, so that one is taken twice instead.
  BySide<std::deque<std::pair<Key, Strand>>> steps_;
  std::vector<std::uint32_t> offshoot_of_key_;  // All kNone between steps.
  std::multiset<Branch> waiting_;               // A renumbered lambda may leave its GUID to a sibling.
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
  std::vector<FlameNode> nodes = FlameGrower(current, base, options).Grow();
  if (!options.base_scale.is_one()) ScaleBase(nodes, options.base_scale, options.metric);
  return nodes;
}

}  // namespace memprofd
