#pragma once

namespace advisor {

// Holds back Ctrl-C and its kin, so that cleaning up comes first. Each call is paired with one of
// `deliver_signals`, which acts on what came meanwhile. Pairs do not nest.
void defer_signals();
void deliver_signals();
bool signal_is_pending();

} // namespace advisor
