#pragma once

// A fork copies the allocator's locks as they are, and nobody in the child releases those that other threads held.
// The allocator's hooks run outside of these locks, so threads are kept waiting there for the moment of a fork.
namespace memprofd::record {

// For the hooks. It waits a second at most, since the caller may hold a lock that the forking thread needs.
void PassGate();

// Returns once all other threads sleep, at the gate or elsewhere. Those that compute never do, hence the limit.
// Several threads may close it, and each opens it again.
void CloseGate(long timeout_milliseconds);
void OpenGate();
void OpenGateInChild();

}  // namespace memprofd::record
