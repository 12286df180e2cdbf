// The profile that html.c writes into the page, as a tree of calls and a list of functions.

/**
 * @typedef {"user" | "kernel" | "jit" | "inlined" | "truncated" | "group"} Kind
 * @typedef {"after" | "before"} Side  A single profile has only "after".
 * @typedef {"ns" | "us" | "count"} Unit
 *
 * @typedef {object} Run  What is known of one recording. 0 stands for unknown.
 * @property {string} command
 * @property {number} startMs
 * @property {number} durationNs
 * @property {number} samples
 * @property {number} lost
 * @property {number} weight  before any scaling
 * @property {number} truncated  the part of `weight` in cut stacks
 *
 * @typedef {object} Stored
 * @property {string} metric  such as "CPU time"
 * @property {Unit} unit
 * @property {Run[]} runs  one, or before and after
 * @property {number} beforeScale  what makes the weights in `before` comparable
 * @property {[name: string, library: string, kind: Kind][]} frames
 * @property {number[]} parent  for each node, an earlier node; 0 is the root and nodes count from 1
 * @property {number[]} frame
 * @property {number[]} after  self weights
 * @property {number[]} [before]
 */

/** Weights on both sides of a diff. */
export class Cost {
  constructor() {
    this.selfAfter = 0;
    this.totalAfter = 0;
    this.selfBefore = 0;
    this.totalBefore = 0;
  }

  /** @param {Side} side */
  self(side) {
    return side === "after" ? this.selfAfter : this.selfBefore;
  }

  /** @param {Side} side */
  total(side) {
    return side === "after" ? this.totalAfter : this.totalBefore;
  }

  /** @param {Cost} other */
  addTotal(other) {
    this.totalAfter += other.totalAfter;
    this.totalBefore += other.totalBefore;
  }
}

/** A function, with its cost summed over all calls. */
export class Frame extends Cost {
  /**
   * @param {string} name
   * @param {string} library
   * @param {Kind} kind
   */
  constructor(name, library, kind) {
    super();
    this.name = name;
    this.library = library;
    this.kind = kind;
  }

  /** Threads and marks stand in stacks, but are not code. */
  get isCode() {
    return this.kind !== "group" && this.kind !== "truncated";
  }
}

/** A function at one place in a tree. */
export class Box extends Cost {
  /**
   * @param {Frame} frame
   * @param {Box | null} parent
   */
  constructor(frame, parent) {
    super();
    this.frame = frame;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** The depth of the deepest box at or below this one. */
    this.reach = this.depth;
    /** @type {Box[]} */
    this.below = [];
    this.arranged = false;
  }

  /** In drawing order. Most boxes are never wide enough to be asked. */
  children() {
    if (!this.arranged) this.arrange();
    this.arranged = true;
    return this.below;
  }

  /** By name, so that two profiles of one program look alike. */
  arrange() {
    this.below.sort((a, b) => compareText(a.frame.name, b.frame.name));
  }
}

/**
 * @param {string} a
 * @param {string} b
 */
export function compareText(a, b) {
  return Number(a > b) - Number(a < b);
}

export class Profile {
  /** @param {Stored} stored */
  constructor(stored) {
    this.metric = stored.metric;
    this.unit = stored.unit;
    this.runs = stored.runs;
    this.isDiff = stored.before !== undefined;
    this.isScaled = stored.beforeScale !== 1;
    this.frames = stored.frames.map(([name, library, kind]) => new Frame(name, library, kind));
    this.root = new Box(new Frame("all", "", "group"), null);
    /** Parents come before their children. */
    this.boxes = [this.root];
    this.growTree(stored);
    this.sumBoxes();
    this.sumFrames();
  }

  /** @param {Stored} stored */
  growTree(stored) {
    for (let i = 0; i < stored.parent.length; i++) {
      const parent = this.boxes[stored.parent[i]];
      const box = new Box(this.frames[stored.frame[i]], parent);
      box.selfAfter = box.totalAfter = stored.after[i];
      if (stored.before) box.selfBefore = box.totalBefore = stored.before[i] * stored.beforeScale;
      parent.below.push(box);
      this.boxes.push(box);
    }
  }

  sumBoxes() {
    for (let i = this.boxes.length - 1; i > 0; i--) {
      const box = this.boxes[i];
      const parent = box.parent || this.root;
      parent.addTotal(box);
      parent.reach = Math.max(parent.reach, box.reach);
    }
  }

  /** Only a function's outermost call in a stack adds to its total, so recursion counts once. */
  sumFrames() {
    /** @type {Map<Frame, Box>} */
    const outermost = new Map();
    /** @type {Box[]} */
    const path = [];
    const pending = [this.root];
    for (let box = pending.pop(); box; box = pending.pop()) {
      const frame = box.frame;
      const outer = outermost.get(frame);
      path[box.depth] = box;
      if (!outer || outer.depth >= box.depth || path[outer.depth] !== outer) {
        outermost.set(frame, box);
        frame.addTotal(box);
      }
      frame.selfAfter += box.selfAfter;
      frame.selfBefore += box.selfBefore;
      for (const child of box.below) pending.push(child);
    }
  }
}
