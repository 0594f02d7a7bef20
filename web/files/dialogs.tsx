import { Ellipsis, FilePlus, type LucideIcon, Pencil, Plus, Trash2, Upload, Workflow } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import { formatBytes } from "../../core/limits.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  type ButtonProps,
  Checkbox,
  FormDialog,
  Menu,
  TextField,
  textOf,
  useNavigate,
} from "../../sdk/react/kit/index.ts";
import { useCall } from "../../sdk/react/operations.ts";
import { create, remove, rename, SENT_MAX_BYTES, upload } from "./changing.ts";
import { useEdits } from "./edits.ts";
import { exampleWorkflow, WORKFLOWS_FOLDER } from "./example.ts";
import { DRAFT, folderOf, joined, nameOf } from "./reading.ts";

interface Choice {
  name: string;
  icon: LucideIcon;
  title?: string;
  submitLabel: string;
  isDangerous?: boolean;
  fields: ReactNode;
  /** Gives the path to show next. */
  work(fields: FormData): Promise<string>;
}

const pathOf = (fields: FormData): string =>
  textOf(fields, "path")
    .trim()
    .replace(/^\/|\/$/g, "");

function Choices({ button, choices }: { button: ButtonProps; choices: Choice[] }): ReactNode {
  const [openName, setOpenName] = useState<string>();
  const navigate = useNavigate();
  const projectId = useProjectId();
  const open = choices.find(({ name }) => name === openName);
  return (
    <>
      <Menu button={button}>
        {choices.map(({ name, icon: Icon }) => (
          <button key={name} type="button" onClick={() => setOpenName(name)}>
            <Icon />
            {name}
          </button>
        ))}
      </Menu>
      {open && (
        <FormDialog
          title={open.title ?? open.name}
          submitLabel={open.submitLabel}
          isDangerous={open.isDangerous}
          onSubmit={async (fields) => navigate(paths.file(projectId, await open.work(fields)))}
          onClose={() => setOpenName(undefined)}
        >
          {open.fields}
        </FormDialog>
      )}
    </>
  );
}

export function NewMenu({ folder }: { folder: string }): ReactNode {
  const call = useCall();
  const choices: Choice[] = [
    {
      name: "New workflow",
      icon: Workflow,
      submitLabel: "Create",
      fields: (
        <TextField
          name="title"
          label="Name"
          placeholder="Send a receipt"
          required
          maxLength={50}
          hint={`It begins as a small example that runs, in ${WORKFLOWS_FOLDER}.`}
        />
      ),
      async work(fields): Promise<string> {
        const { path, text } = exampleWorkflow(textOf(fields, "title"));
        await create(call, path, text);
        return path;
      },
    },
    {
      name: "New file",
      icon: FilePlus,
      submitLabel: "Create",
      fields: (
        <TextField name="path" label="Path" defaultValue={joined(folder, "")} required hint="A slash makes a folder." />
      ),
      async work(fields): Promise<string> {
        await create(call, pathOf(fields), "");
        return pathOf(fields);
      },
    },
    {
      name: "Upload files",
      icon: Upload,
      submitLabel: "Upload",
      fields: (
        <>
          <TextField
            name="files"
            type="file"
            multiple
            required
            label="Files"
            hint={`Up to ${formatBytes(SENT_MAX_BYTES)} at once.`}
          />
          <TextField name="path" label="Into the folder" defaultValue={folder} placeholder="The project's top" />
          <Checkbox name="replaces" label="Replace files of the same name" />
        </>
      ),
      async work(fields): Promise<string> {
        const files = fields.getAll("files") as File[];
        await upload(call, pathOf(fields), files, fields.has("replaces"));
        return joined(pathOf(fields), files.length === 1 ? String(files[0]?.name) : "");
      },
    },
  ];
  return <Choices button={{ icon: Plus, children: "New" }} choices={choices} />;
}

/** Of a file or a folder. */
export function PathMenu({ path, isFolder }: { path: string; isFolder: boolean }): ReactNode {
  const call = useCall();
  const edits = useEdits();
  const choices: Choice[] = [
    {
      name: "Rename or move",
      icon: Pencil,
      submitLabel: "Rename",
      fields: <TextField name="path" label="New path" defaultValue={path} required />,
      async work(fields): Promise<string> {
        await edits.save(path);
        await rename(call, path, pathOf(fields));
        return pathOf(fields);
      },
    },
    {
      name: "Delete",
      icon: Trash2,
      title: `Delete ${nameOf(path)}?`,
      submitLabel: "Delete",
      isDangerous: true,
      fields: (
        <p>
          {isFolder ? "The folder and all in it go" : "It goes"} from your draft now, with any changes that you have not
          published, and from main when you publish.
        </p>
      ),
      async work(): Promise<string> {
        await edits.drop(path);
        await remove(call, path);
        return (await call("history.find", { ref: DRAFT, path: folderOf(path) })).item ? folderOf(path) : "";
      },
    },
  ];
  return <Choices button={{ icon: Ellipsis, label: "More", tone: "quiet", isSmall: true }} choices={choices} />;
}
