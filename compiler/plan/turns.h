/* Pieces that note work down as they run, and take turns to do it. One that runs out of room waits
 * for its turn there and then. */
#pragma once

#include "compiler/plan/pieces.h"

struct turns {
    const struct stmt *parallel;
    struct expr *counter;
};

/* Given what is known of a loop that is not independent. */
bool turns_may_pay(const struct plan *plan, struct stmt *loop, const struct independence *known);
/* Enough iterations to make a handover cheap, and few enough for their notes to fit as a rule. */
int64_t turns_grain(const struct plan *plan, struct stmt *loop, double notes, int64_t capacity);

struct turns turns_begin(struct pieces *pieces, int64_t grain, struct estimate work);
struct stmt *turns_await(const struct turns *turns);
struct stmt *turns_pass(const struct turns *turns);

/* Full notes are at first only emptied, and acting on them is put in once the loop has its vectors.
 */
struct stmt *turns_empty_if_full(struct srcloc loc, struct expr *count, int64_t capacity);
void turns_act_before_emptying(struct stmt *tree, struct expr *count, const struct stmt *acting);
