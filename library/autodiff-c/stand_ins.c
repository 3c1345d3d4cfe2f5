// Bodies for functions of the C and C++ libraries that move floats or pointers.
//
// Inside a derivative each takes the place of its library's function, whose code the engine cannot see.
// They are in C because only clang knows how it passes a complex number.

#include <complex.h>
#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// Registers a function as `#[instead_of]` does. The name has no zero at its end.
#define STAND_IN(symbol, function)                                                                 \
  static const char name_##symbol[sizeof #symbol - 1] = #symbol;                                   \
  const void *const __AUTODIFF_STAND_IN_##symbol[] = {name_##symbol, (const void *)function};

// Memory

typedef long Word __attribute__((may_alias));

static void *reallocate(void *old, size_t bytes) {
  if (old && bytes == 0) {
    free(old);
    return NULL;
  }
  Word *fresh = malloc(bytes);
  if (fresh && old) {
    size_t had = malloc_usable_size(old), has = malloc_usable_size(fresh);
    memcpy(fresh, (Word *)old, had < has ? had : has);
    free(old);
  }
  return fresh;
}
STAND_IN(realloc, reallocate)

// The engine knows this name as that of an allocator.
void *__autodiff_allocate_aligned(size_t bytes, size_t align) {
  return memalign(align, bytes);
}

static void *allocate_aligned(size_t align, size_t bytes) {
  return __autodiff_allocate_aligned(bytes, align);
}
STAND_IN(aligned_alloc, allocate_aligned)

static int store_aligned(void **memory, size_t align, size_t bytes) {
  if (align < sizeof(void *) || align & (align - 1))
    return EINVAL;
  void *fresh = __autodiff_allocate_aligned(bytes, align);
  if (!fresh)
    return ENOMEM;
  *memory = fresh;
  return 0;
}
STAND_IN(posix_memalign, store_aligned)

static wchar_t *move_wide(wchar_t *to, const wchar_t *from, size_t count) {
  return memmove(to, from, count * sizeof *to);
}
STAND_IN(wmemcpy, move_wide)
STAND_IN(wmemmove, move_wide)

// A merge sort, which leaves equal elements in the order that glibc's does.
static void sort(void *elements, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  char *from = elements, *to = malloc(count * size + 1);
  if (!to)
    abort();
  for (size_t run = 1; run < count; run *= 2) {
    for (size_t start = 0; start < count; start += 2 * run) {
      size_t middle = count - start < run ? count : start + run;
      size_t end = count - middle < run ? count : middle + run;
      for (size_t left = start, right = middle, next = start; next < end; next++) {
        bool is_left = right == end || (left < middle && compare(from + left * size, from + right * size) <= 0);
        memcpy(to + next * size, from + (is_left ? left++ : right++) * size, size);
      }
    }
    for (size_t next = 0; next < count; next++)
      memcpy(from + next * size, to + next * size, size);
  }
  free(to);
}
STAND_IN(qsort, sort)

// The result is an offset from the object, so that it keeps the object's shadow.
char *__autodiff_original_of___dynamic_cast(char *, const void *, const void *, long);

static void *cast(char *object, const void *from, const void *to, long hint) {
  char *found = __autodiff_original_of___dynamic_cast(object, from, to, hint);
  return found ? object + ((size_t)found - (size_t)object) : NULL;
}
STAND_IN(__dynamic_cast, cast)

// Complex numbers. The operators call the first two only for a division, or when a product is NaN.

#define COMPLEX(Real, f, letter)                                                                   \
  static Real complex pair##f(Real x, Real y) { return __builtin_complex(x, y); }                  \
  static Real complex times##f(Real a, Real b, Real c, Real d) {                                   \
    return pair##f(a * c - b * d, a * d + b * c);                                                  \
  }                                                                                                \
  static Real complex over##f(Real a, Real b, Real c, Real d) {                                    \
    if (fabs##f(c) < fabs##f(d)) {                                                                 \
      Real ratio = c / d, size = c * ratio + d;                                                    \
      return pair##f((a * ratio + b) / size, (b * ratio - a) / size);                              \
    }                                                                                              \
    Real ratio = d / c, size = d * ratio + c;                                                      \
    return pair##f((b * ratio + a) / size, (b - a * ratio) / size);                                \
  }                                                                                                \
  static Real modulus##f(Real complex z) { return hypot##f(__real__ z, __imag__ z); }              \
  static Real angle##f(Real complex z) { return atan2##f(__imag__ z, __real__ z); }                \
  static Real complex exponential##f(Real complex z) {                                             \
    Real size = exp##f(__real__ z);                                                                \
    return pair##f(size * cos##f(__imag__ z), size * sin##f(__imag__ z));                          \
  }                                                                                                \
  static Real complex logarithm##f(Real complex z) { return pair##f(log##f(modulus##f(z)), angle##f(z)); } \
  static Real complex root##f(Real complex z) {                                                    \
    Real x = __real__ z, y = __imag__ z, large = sqrt##f((modulus##f(z) + (x < 0 ? -x : x)) / 2);  \
    Real small = large == 0 ? y : y / (2 * large), sign = signbit(y) ? -1 : 1;                     \
    return x < 0 ? pair##f(sign * small, sign * large) : pair##f(large, small);                    \
  }                                                                                                \
  static Real complex power##f(Real complex z, Real complex w) {                                   \
    Real complex l = logarithm##f(z);                                                              \
    return exponential##f(times##f(__real__ w, __imag__ w, __real__ l, __imag__ l));               \
  }                                                                                                \
  static Real complex hyperbolic_sine##f(Real complex z) {                                         \
    return pair##f(sinh##f(__real__ z) * cos##f(__imag__ z), cosh##f(__real__ z) * sin##f(__imag__ z)); \
  }                                                                                                \
  static Real complex hyperbolic_cosine##f(Real complex z) {                                       \
    return pair##f(cosh##f(__real__ z) * cos##f(__imag__ z), sinh##f(__real__ z) * sin##f(__imag__ z)); \
  }                                                                                                \
  static Real complex hyperbolic_tangent##f(Real complex z) {                                      \
    Real a = tanh##f(__real__ z), b = tan##f(__imag__ z);                                          \
    return over##f(a, b, 1, a * b);                                                                \
  }                                                                                                \
  static Real complex left##f(Real complex z) { return pair##f(-__imag__ z, __real__ z); }         \
  static Real complex right##f(Real complex z) { return pair##f(__imag__ z, -__real__ z); }        \
  static Real complex sine##f(Real complex z) { return right##f(hyperbolic_sine##f(left##f(z))); } \
  static Real complex cosine##f(Real complex z) { return hyperbolic_cosine##f(left##f(z)); }       \
  static Real complex tangent##f(Real complex z) { return right##f(hyperbolic_tangent##f(left##f(z))); } \
  STAND_IN(__mul##letter##c3, times##f)                                                            \
  STAND_IN(__div##letter##c3, over##f)                                                             \
  STAND_IN(cabs##f, modulus##f)                                                                    \
  STAND_IN(carg##f, angle##f)                                                                      \
  STAND_IN(cexp##f, exponential##f)                                                                \
  STAND_IN(clog##f, logarithm##f)                                                                  \
  STAND_IN(csqrt##f, root##f)                                                                      \
  STAND_IN(cpow##f, power##f)                                                                      \
  STAND_IN(csinh##f, hyperbolic_sine##f)                                                           \
  STAND_IN(ccosh##f, hyperbolic_cosine##f)                                                         \
  STAND_IN(ctanh##f, hyperbolic_tangent##f)                                                        \
  STAND_IN(csin##f, sine##f)                                                                       \
  STAND_IN(ccos##f, cosine##f)                                                                     \
  STAND_IN(ctan##f, tangent##f)

COMPLEX(double, , d)
COMPLEX(float, f, s)

// libstdc++'s `std::list`: a ring of links.

typedef struct Link {
  struct Link *next, *previous;
} Link;

static void join(Link *first, Link *second) {
  first->next = second;
  second->previous = first;
}

static void link_before(Link *link, Link *position) {
  join(position->previous, link);
  join(link, position);
}
STAND_IN(_ZNSt8__detail15_List_node_base7_M_hookEPS0_, link_before)

static void unlink_from_ring(Link *link) { join(link->previous, link->next); }
STAND_IN(_ZNSt8__detail15_List_node_base9_M_unhookEv, unlink_from_ring)

static void splice_before(Link *position, Link *first, Link *end) {
  if (position == end)
    return;
  Link *last = end->previous;
  join(first->previous, end);
  join(position->previous, first);
  join(last, position);
}
STAND_IN(_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_, splice_before)

static void reverse_ring(Link *head) {
  Link *link = head;
  do {
    Link *next = link->next;
    link->next = link->previous;
    link->previous = next;
    link = next;
  } while (link != head);
}
STAND_IN(_ZNSt8__detail15_List_node_base10_M_reverseEv, reverse_ring)

static void swap_rings(Link *a, Link *b) {
  Link spare = {&spare, &spare};
  Link *moves[3][2] = {{a, &spare}, {b, a}, {&spare, b}};
  for (int step = 0; step < 3; step++)
    if (moves[step][0]->next != moves[step][0])
      splice_before(moves[step][1], moves[step][0]->next, moves[step][0]);
}
STAND_IN(_ZNSt8__detail15_List_node_base4swapERS0_S1_, swap_rings)

// libstdc++'s `std::map` and `std::set`: a red-black tree. Its header is red, has the root for a parent,
// and has the first and the last node for children.

enum { RED, BLACK };
enum { LEFT, RIGHT };

typedef struct Node {
  int colour;
  struct Node *parent, *left, *right;
} Node;

static Node *child(const Node *node, int side) { return side == LEFT ? node->left : node->right; }

static void set_child(Node *node, int side, Node *to) {
  if (side == LEFT)
    node->left = to;
  else
    node->right = to;
}

static bool is_red(const Node *node) { return node && node->colour == RED; }

static Node *outermost(Node *node, int side) {
  while (child(node, side))
    node = child(node, side);
  return node;
}

static bool is_header(const Node *node) { return node->colour == RED && node->parent->parent == node; }

static Node *neighbour(Node *node, int side) {
  if (child(node, side))
    return outermost(child(node, side), !side);
  Node *above = node->parent;
  for (; !is_header(above) && node == child(above, side); above = above->parent)
    node = above;
  return above;
}

static Node *next_node(Node *node) { return neighbour(node, RIGHT); }
STAND_IN(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base, next_node)
STAND_IN(_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base, next_node)

static Node *previous_node(Node *node) { return is_header(node) ? node->right : neighbour(node, LEFT); }
STAND_IN(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base, previous_node)
STAND_IN(_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base, previous_node)

// Hangs `heir`, which may be null, where `node` hangs.
static void replace(Node *node, Node *heir, Node *header) {
  if (node == header->parent)
    header->parent = heir;
  else
    set_child(node->parent, node == node->parent->right, heir);
  if (heir)
    heir->parent = node->parent;
}

static void adopt(Node *node, int side, Node *below) {
  set_child(node, side, below);
  if (below)
    below->parent = node;
}

// Moves `node` down to this side.
static void rotate(Node *node, int side, Node *header) {
  Node *riser = child(node, !side);
  adopt(node, !side, child(riser, side));
  replace(node, riser, header);
  adopt(riser, side, node);
}

static void insert(bool is_left, Node *node, Node *parent, Node *header) {
  node->colour = RED;
  node->parent = parent;
  node->left = node->right = NULL;
  if (parent == header) {
    header->parent = header->left = header->right = node;
  } else {
    set_child(parent, !is_left, node);
    if (parent == child(header, !is_left))
      set_child(header, !is_left, node);
  }
  while (node != header->parent && node->parent->colour == RED) {
    Node *above = node->parent, *top = above->parent;
    int side = above == top->right;
    Node *uncle = child(top, !side);
    top->colour = RED;
    if (is_red(uncle)) {
      above->colour = uncle->colour = BLACK;
      node = top;
      continue;
    }
    if (node == child(above, !side)) {
      rotate(above, side, header);
      above = node;
    }
    above->colour = BLACK;
    rotate(top, !side, header);
    break;
  }
  header->parent->colour = BLACK;
}
STAND_IN(_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_, insert)

// The paths through `node`, which may be null, have one black node too few.
static void restore_height(Node *node, Node *parent, Node *header) {
  while (node != header->parent && !is_red(node)) {
    int side = node != parent->left;
    if (is_red(child(parent, !side))) {
      child(parent, !side)->colour = BLACK;
      parent->colour = RED;
      rotate(parent, side, header);
    }
    Node *sibling = child(parent, !side);
    if (!is_red(sibling->left) && !is_red(sibling->right)) {
      sibling->colour = RED;
      node = parent;
      parent = node->parent;
      continue;
    }
    if (!is_red(child(sibling, !side))) {
      rotate(sibling, !side, header);
      sibling = sibling->parent;
    }
    sibling->colour = parent->colour;
    parent->colour = child(sibling, !side)->colour = BLACK;
    rotate(parent, side, header);
    return;
  }
  if (node)
    node->colour = BLACK;
}

static Node *erase(Node *node, Node *header) {
  Node *first = node == header->left ? neighbour(node, RIGHT) : header->left;
  Node *last = node == header->right ? neighbour(node, LEFT) : header->right;
  Node *leaving = node->left && node->right ? outermost(node->right, LEFT) : node;
  Node *heir = leaving->left ? leaving->left : leaving->right, *parent = leaving->parent;
  bool was_black = leaving->colour == BLACK;
  replace(leaving, heir, header);
  if (leaving != node) {
    adopt(leaving, LEFT, node->left);
    adopt(leaving, RIGHT, node->right);
    replace(node, leaving, header);
    leaving->colour = node->colour;
    parent = parent == node ? leaving : parent;
  }
  header->left = first;
  header->right = last;
  if (was_black)
    restore_height(heir, parent, header);
  return node;
}
STAND_IN(_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_, erase)
