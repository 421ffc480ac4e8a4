/* Which objects a pointer may point to: inclusion-based, over the whole program, and blind to
 * the order of statements. */
#pragma once

#include "compiler/analysis/objects.h"

void pointsto_solve(struct program *program);

/* These also answer for copies of the program's statements. A pointer variable that a pass makes
 * is unknown to them, and may point anywhere, unless pointsto_adopt is told what it is given. */
const struct object_set *pointsto_targets(struct expr *value);
const struct object_set *pointsto_storage(struct expr *lvalue);
void pointsto_adopt(struct var *var, struct expr *value);
/* For a new variable that takes the place of what `pointer` points to: pointers that led there now
 * lead to it. */
void pointsto_stand_in(struct var *var, struct expr *pointer);
/* Whether the answer is that nothing at all is known, not even that the object has escaped. */
bool pointsto_is_anywhere(const struct object_set *set);
bool pointsto_overlap(const struct object_set *a, const struct object_set *b);

/* Whether no file turns off C's rule on types. */
bool pointsto_types_matter(void);
/* Whether two lvalues may share a byte, whatever values their variables have. */
bool may_alias(struct expr *a, struct expr *b);

/* The size of the block of heap that a pointer always points to the start of, or -1. */
int64_t pointsto_block_bytes(struct expr *pointer);
/* The same as an expression that holds throughout a statement of `function`, for a variable that
 * was set from an allocation before it; or NULL. */
struct expr *pointsto_block_size(struct expr *pointer, const struct function *function,
                                 struct stmt *site);

/* Whether every call returns new memory that nothing else points to. */
bool function_is_allocator(struct function *function);
/* Whether all the heap that a call's result leads to is new, and reached in no other way. */
bool function_is_builder(struct function *function);
bool stmt_allocates(const struct stmt *stmt);

/* Needs pointsto_solve. */
void rows_find_copied(struct program *program);
/* Whether no other place in memory points into the block that this one points to. */
bool is_sole_pointer(struct expr *entry);
