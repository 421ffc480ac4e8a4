/* Abstract objects (a variable, an allocation site, a function) and small sets of them. */
#pragma once

#include "compiler/ir/program.h"

struct object {
    int id;
    struct var *var;
    struct function *function;
    const struct stmt *allocation; /* the library call that makes it */
    /* Memory from an allocation wrapper is one object for each call of the wrapper. Inside the
     * wrapper it is the parent, which stands for all of those. */
    struct object *parent;
    struct function *maker; /* of heap: the function that holds its allocating call */

    uint64_t slots; /* a bit for each offset of a field that may point to it */
    bool escaped;   /* unknown pointers may point to it */
    bool is_copied; /* several places in memory may point to one of its blocks */
    const struct object_set *contents;
    const struct object_set *stands_for; /* see pointsto_stand_in */
    const struct object_set *alone;      /* the set of just this object, once it is needed */
};

/* Never changes; NULL is the empty set. */
struct object_set {
    bool unknown; /* also any escaped object, and memory that the program did not make */
    bool inside;  /* a pointer may be past the start of its object */
    const struct object_set *moved; /* remembers objects_inside */
    int count;
    struct object *members[]; /* by id */
};

struct object *object_new(void);
const struct object_set *objects_unknown(void);
const struct object_set *objects_single(struct object *object);
/* The same objects, for a pointer that has been moved. */
const struct object_set *objects_inside(const struct object_set *set);
/* Gives `a` itself if `b` adds nothing to it. */
const struct object_set *objects_union(const struct object_set *a, const struct object_set *b);
/* The members for which `keep` holds; `unknown` stays as it is. */
const struct object_set *objects_filter(const struct object_set *set,
                                        bool (*keep)(const struct object *, const void *),
                                        const void *data);
bool objects_include(const struct object_set *set, const struct object *object);
bool objects_overlap(const struct object_set *a, const struct object_set *b);
/* The set with all that pointers stored in it lead to. */
const struct object_set *objects_reachable(const struct object_set *set);
