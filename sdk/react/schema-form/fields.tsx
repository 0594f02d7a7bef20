// A form follows its value, and not its schema, so a type that holds itself goes only as deep as it has been filled.
import { Plus, X } from "lucide-react";
import { type ReactNode, use, useRef, useState } from "react";
import type { SchemaNode } from "../../../core/schema-nodes.ts";
import { Button, humanize, Select } from "../kit/index.ts";
import { Control, Fault, JsonControl } from "./controls.tsx";
import { FormContext, type Path, type PlaceProps, useFault } from "./place.ts";
import {
  blankOf,
  constantOf,
  fieldOf,
  isRecord,
  kindOf,
  type Shape,
  shapeOf,
  titleOfVariant,
  variantOf,
} from "./shapes.ts";

interface GroupProps {
  path: Path;
  label: string;
  hint?: string;
  action?: ReactNode;
  children?: ReactNode;
}

function Group({ path, label, hint, action, children }: GroupProps): ReactNode {
  return (
    <fieldset className="fw-form-group" aria-label={label}>
      <header>
        <div className="fw-field fw-grow">
          <strong>{label}</strong>
          {hint && <small>{hint}</small>}
          <Fault>{useFault(path)}</Fault>
        </div>
        {action}
      </header>
      {children && <div className="fw-stack">{children}</div>}
    </fieldset>
  );
}

function Removable({ label, onRemove, children }: { label: string; onRemove(): void; children: ReactNode }): ReactNode {
  return (
    <div className="fw-form-item">
      <div className="fw-grow">{children}</div>
      <Button tone="quiet" isSmall icon={X} label={`Remove ${label}`} onClick={onRemove} />
    </div>
  );
}

type PartsProps = PlaceProps & { variant: SchemaNode };

function NewEntry({ label, taken, onAdd }: { label: string; taken: string[]; onAdd(name: string): void }): ReactNode {
  const [name, setName] = useState("");
  const canAdd = name !== "" && !taken.includes(name);
  function add(): void {
    if (!canAdd) return;
    onAdd(name);
    setName("");
  }
  return (
    <div className="fw-row">
      <input
        className="fw-input fw-grow"
        aria-label={`A new name in ${label}`}
        placeholder="Name"
        value={name}
        onChange={({ target }) => setName(target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter") return;
          event.preventDefault();
          add();
        }}
      />
      <Button icon={Plus} label={`Add to ${label}`} disabled={!canAdd} onClick={add} />
    </div>
  );
}

/** Fields that the type does not name are shown too, so that nothing is sent unseen. */
function Properties({ variant, path, label, value, onChange }: PartsProps): ReactNode {
  const { root } = use(FormContext);
  const { properties = {}, required = [], additionalProperties, patternProperties = {} } = variant;
  const record = isRecord(value) ? value : {};
  const rest = additionalProperties ?? Object.values(patternProperties)[0] ?? !variant.properties;
  const without = (name: string): object => Object.fromEntries(Object.entries(record).filter(([one]) => one !== name));
  const placeOf = (name: string): Omit<PlaceProps, "label"> => ({
    path: [...path, name],
    value: fieldOf(record, name),
    onChange: (next) => onChange({ ...record, [name]: next }),
  });
  const others = Object.keys(record).filter((name) => !fieldOf(properties, name));
  return (
    <>
      {Object.entries(properties).map(([name, node]) => (
        <Place key={name} {...placeOf(name)} node={node} label={humanize(name)} isOptional={!required.includes(name)} />
      ))}
      {others.map((name) => (
        <Removable key={name} label={name} onRemove={() => onChange(without(name))}>
          <Place {...placeOf(name)} node={rest} label={name} />
        </Removable>
      ))}
      {rest && (
        <NewEntry
          label={label}
          taken={[...Object.keys(properties), ...others]}
          onAdd={(name) => onChange({ ...record, [name]: blankOf(root, rest) })}
        />
      )}
    </>
  );
}

function Items({ variant, path, label, value, onChange }: PartsProps): ReactNode {
  const { root } = use(FormContext);
  const { prefixItems = [], items = true, minItems = 0, maxItems = Infinity } = variant;
  const list: unknown[] = Array.isArray(value) ? value : [];
  // Controls hold their own text, so they begin again when the items move up.
  const [removals, setRemovals] = useState(0);
  const adder = useRef<HTMLButtonElement>(null);
  const nodeAt = (index: number): SchemaNode | boolean => prefixItems[index] ?? items;
  function remove(index: number): void {
    onChange(list.toSpliced(index, 1));
    setRemovals(removals + 1);
    adder.current?.focus();
  }
  return (
    <>
      {list.map((item, index) => {
        const key = `${removals} ${index}`;
        const name = `${label} ${index + 1}`;
        const change = (next: unknown): void => onChange(list.with(index, next));
        const place = (
          <Place key={key} node={nodeAt(index)} path={[...path, index]} label={name} value={item} onChange={change} />
        );
        const isFixed = index < prefixItems.length && (index < minItems || index < list.length - 1);
        return isFixed ? (
          place
        ) : (
          <Removable key={key} label={name} onRemove={() => remove(index)}>
            {place}
          </Removable>
        );
      })}
      {list.length < maxItems && (
        <div>
          <Button
            ref={adder}
            isSmall
            icon={Plus}
            label={`Add to ${label}`}
            onClick={() => onChange([...list, blankOf(root, nodeAt(list.length))])}
          >
            Add
          </Button>
        </div>
      )}
    </>
  );
}

const hasParts = (variant: SchemaNode): boolean => variant.type === "object" || variant.type === "array";

const Parts = (props: PartsProps): ReactNode =>
  props.variant.type === "array" ? <Items {...props} /> : <Properties {...props} />;

/** Where what kind of value it is must be chosen first. */
function Variants({ shape, isOptional, ...place }: PlaceProps & { shape: Shape; isOptional: boolean }): ReactNode {
  const { root } = use(FormContext);
  const { path, label, value, onChange } = place;
  const [chosen, choose] = useState(() => {
    if (value === undefined) return isOptional ? "absent" : "0";
    return value === null ? "null" : String(variantOf(root, shape.variants, value));
  });
  const variant = shape.variants[Number(chosen)];
  return (
    <Group path={variant && !hasParts(variant) ? [...path, ""] : path} label={label} hint={shape.description}>
      <Select
        label={`Kind of ${label}`}
        isLabelHidden
        value={chosen}
        onChange={({ target }) => {
          const next = shape.variants[Number(target.value)];
          choose(target.value);
          onChange(next ? blankOf(root, next) : target.value === "null" ? null : undefined);
        }}
      >
        {isOptional && <option value="absent">Not set</option>}
        {shape.isNullable && <option value="null">None</option>}
        {shape.variants.map((one, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: A schema's variants never move.
          <option key={index} value={index}>
            {titleOfVariant(root, one)}
          </option>
        ))}
      </Select>
      {variant && hasParts(variant) && <Parts key={chosen} {...place} variant={variant} />}
      {variant && !hasParts(variant) && variant.enum?.length !== 1 && (
        <Control key={chosen} {...place} label="Value" variant={variant} isRequired />
      )}
    </Group>
  );
}

export interface NodeProps extends PlaceProps {
  node: SchemaNode | boolean | undefined;
  isOptional?: boolean;
  /** An object's fields stand by themselves, with no title. */
  isBare?: boolean;
}

export function Place({ node, isOptional = false, isBare, ...place }: NodeProps): ReactNode {
  const { root } = use(FormContext);
  const { path, label, value, onChange } = place;
  const shape = shapeOf(root, node);
  const { variants, isNullable, description: hint } = shape;
  const [variant] = variants;
  const isEmpty = value === undefined || (value === null && isNullable);
  // Decided once, or the control would change under the typist.
  const [isMisfit] = useState(() => !isEmpty && variantOf(root, variants, value) < 0);
  const [isSettled] = useState(() => !isOptional && value !== undefined && value === constantOf(shape));
  if (isMisfit) return <JsonControl {...place} hint={hint} isRequired={!isOptional} />;
  if (!variant || isSettled) return null;
  if (variants.length > 1 || (isOptional && isNullable)) return <Variants {...place} {...{ shape, isOptional }} />;

  const nothing = isNullable ? null : undefined;
  const isRequired = !isOptional && !isNullable;
  if (!hasParts(variant)) {
    const isAny = kindOf(variant) === "any";
    const change = (next: unknown): void => onChange(next === undefined ? nothing : next);
    return <Control {...place} {...{ variant, hint }} isRequired={isRequired && !isAny} onChange={change} />;
  }
  const parts = !isEmpty && <Parts {...place} variant={variant} />;
  if (isBare && parts && isRequired && variant.type === "object") return parts;
  const toggle = (isEmpty || !isRequired) && (
    <Button
      isSmall
      tone={isEmpty ? undefined : "quiet"}
      icon={isEmpty ? Plus : X}
      label={`${isEmpty ? "Add" : "Remove"} ${label}`}
      onClick={() => onChange(isEmpty ? blankOf(root, variant) : nothing)}
    >
      {isEmpty && "Add"}
    </Button>
  );
  return (
    <Group {...{ path, label, hint }} action={toggle}>
      {parts}
    </Group>
  );
}
