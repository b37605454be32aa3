import type { HasStack, StackData } from "../data";

/** As enum place_role. */
const ROLES = ["plumbing", "native", "library", "user"] as const;

export interface Place {
  label: string;
  function: string | null;
  file: string | null;
  line: number | null;
  binary: string | null;
  address: string | null;
  role: (typeof ROLES)[number];
}

export const isPython = (place: Place) => place.role === "library" || place.role === "user";

export class Stacks {
  private readonly places: Place[] = [];

  constructor(private readonly data: StackData) {}

  text(index: number | undefined): string {
    return this.data.texts[index ?? 0] ?? "";
  }

  private place(i: number): Place {
    const { texts, places } = this.data;
    return (this.places[i] ??= {
      label: this.text(places.label[i]),
      function: texts[places.function[i]],
      file: texts[places.file[i]],
      line: places.line[i] || null,
      binary: texts[places.binary[i]],
      address: texts[places.address[i]],
      role: ROLES[places.role[i]],
    });
  }

  /** Innermost first. */
  of(site: HasStack): Place[] {
    return (site.stack ?? []).map((i) => this.place(i));
  }
}
