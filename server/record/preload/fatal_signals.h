#pragma once

// Takes the last snapshot when a signal is about to end the process by its default action. The program sees and sets
// its dispositions as if this were not there.
namespace memprofd::record {

void WatchFatalSignals();

// A signal that came while its thread was inside the allocator is put off for a moment. This keeps the process from
// exiting by itself in that moment.
void DieOfPostponedSignal();

}  // namespace memprofd::record
