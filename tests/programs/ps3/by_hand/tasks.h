/* The first of the four mailbox words that start an SPE. */
#pragma once

enum order { CHURN, MODULAR_WALK, SHIFT_WALK };
