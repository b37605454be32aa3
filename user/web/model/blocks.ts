// The blocks that the page has one by one.
import type { RunData } from "../data";
import type { Span } from "../ui/store";
import { endsOf, runningSums } from "./numbers";

export interface Block {
  id: number;
  time: number;
  site: number;
  tid: number | null;
  address: bigint;
  size: number;
  function: string | null;
  leak: string | null;
}

const LEAK = [null, "no", "yes", "indirect"];

export const isLost = (block: Block) => block.leak === "yes" || block.leak === "indirect";
export const hexadecimal = (address: bigint) => `0x${address.toString(16)}`;

export class Blocks {
  private readonly id: Float64Array;
  private readonly born: Float64Array;
  private readonly died: Float64Array;

  constructor(private readonly data: RunData) {
    this.id = runningSums(data.blocks.id);
    this.born = runningSums(data.blocks.born);
    this.died = endsOf(this.born, data.blocks.life);
  }

  private at(i: number): Block {
    const { blocks, texts } = this.data;
    return {
      id: this.id[i],
      time: this.born[i],
      site: blocks.site[i],
      tid: blocks.tid[i] || null,
      address: (BigInt(blocks.addressHigh[i]) << 32n) | BigInt(blocks.addressLow[i]),
      size: blocks.size[i],
      function: texts[blocks.function[i]],
      leak: LEAK[blocks.reachability[i]],
    };
  }

  /** Allocated in the span and not freed by its end, oldest first. */
  persistent([from, to]: Span): Block[] {
    const list: Block[] = [];
    for (let i = 0; i < this.id.length; i++) {
      if (this.born[i] < from || this.born[i] > to || this.died[i] <= to) continue;
      const block = this.at(i);
      const previous = list.at(-1);
      // A mapping is stored in the parts that it was later unmapped in.
      if (previous?.id === block.id && previous.address + BigInt(previous.size) === block.address)
        previous.size += block.size;
      else list.push(block);
    }
    return list;
  }
}
